package tlc2.tool.impl;

import java.util.*;
import java.util.function.Function;
import java.util.function.IntConsumer;
import tla2sany.semantic.*;
import tlc2.tool.*;
import tlc2.tool.coverage.CostModel;
import tlc2.tool.impl.Choice.Chooser;
import tlc2.util.Context;
import tlc2.value.impl.*;
import util.SimpleFilenameToStream;

/**
 * TLC's evaluator, which can also compute a single successor of a state.
 *
 * <p>TLC follows every branch of each disjunction, each bounded \E and each x' \in S of the
 * next-state relation. Here a Chooser says which branches to try, and the first that leads to a
 * state is taken. So a step costs one successor, and not all of them.
 */
public class Stepper extends Tool {
    private interface Branch {
        void follow(int index);
    }

    public long evaluations; // a measure of work that is the same on every machine
    public List<Choice> made = new ArrayList<>(); // by the last step, even if it threw
    public SemanticNode thrownAt; // the innermost expression that the last exception left
    public Function<Value, List<String>> wording; // of a value that is chosen
    public IntConsumer outcomes; // is told a number for each test and its result

    private Map<SemanticNode, Integer> levels; // TLC's constructor fills it, so it has no initial value
    private boolean isPlain;
    private RuntimeException thrown;
    private Chooser chooser; // null while this behaves as TLC
    private TLCState successor;
    private TLCState latest;
    private long latestFingerprint;
    private final Map<SemanticNode, String> places = new IdentityHashMap<>();

    public Stepper(String module) {
        super(module, module, new SimpleFilenameToStream());
    }

    /** A successor that differs from the state and meets the constraints, or null. */
    public TLCState step(TLCState state, Chooser chooser) {
        Action next = getNextStateSpec();
        long before = state == latest ? latestFingerprint : state.fingerPrint();
        INextStateFunctor keep = new INextStateFunctor() {
            public Object addElement(TLCState from, Action action, TLCState to) {
                return addElement(to);
            }

            public Object addElement(TLCState to) {
                if (!isGoodState(to)) {
                    throw new IllegalStateException("a step leaves a variable without a value");
                }
                long fingerprint = to.fingerPrint();
                if (fingerprint != before && isInModel(to) && isInActions(state, to)) {
                    latest = successor = to.copy();
                    latestFingerprint = fingerprint;
                    successor.deepNormalize();
                }
                return this;
            }
        };
        this.chooser = chooser;
        made = new ArrayList<>();
        try {
            TLCState empty = TLCState.Empty.createEmpty();
            getNextStates(next, next.pred, ActionItemList.Empty, next.con, state, empty, keep, next.cm);
            return successor;
        } finally {
            this.chooser = null;
            successor = null;
        }
    }

    @Override
    protected TLCState getNextStatesAppl(Action action, OpApplNode node, ActionItemList rest,
            Context context, TLCState from, TLCState to, INextStateFunctor keep, CostModel cm) {
        if (successor != null) {
            return to;
        }
        int code = chooser == null || isCondition(node, LevelConstants.ActionLevel) ? 0 : BuiltInOPs.getOpCode(node.getOperator().getName());
        ExprOrOpArgNode[] operands = node.getArgs();
        List<List<String>> branches = new ArrayList<>();
        Branch branch;
        SymbolNode variable = code == OPCODE_in ? getPrimedVar(operands[0], context, false) : null;
        if (code == OPCODE_dl || code == OPCODE_lor) {
            for (int i = 0; i < operands.length; i++) {
                branches.add(List.of("or" + i));
            }
            branch = i -> getNextStates(action, operands[i], rest, context, from, to.copy(), keep, cm);
        } else if (code == OPCODE_be && !chosenNames(node).isEmpty()) {
            List<Context> bound = new ArrayList<>();
            IContextEnumerator all = contexts(node, context, from, to, EvalControl.Clear, cm);
            for (Context each; (each = all.nextElement()) != null; ) {
                List<String> words = new ArrayList<>();
                for (SymbolNode name : chosenNames(node)) {
                    words.addAll(wording.apply((Value) each.lookup(name)));
                }
                bound.add(each);
                branches.add(words);
            }
            branch = i -> getNextStates(action, operands[0], rest, bound.get(i), from, to.copy(), keep, cm);
        } else if (variable != null && to.lookup(variable.getName()) == null) {
            List<Value> values = new ArrayList<>();
            Value set = eval(operands[1], context, from, to, EvalControl.Clear, cm);
            ValueEnumeration all = ((Enumerable) set).elements();
            for (Value each; (each = all.nextElement()) != null; ) {
                values.add(each);
                branches.add(wording.apply(each));
            }
            branch = i -> getNextStatesApplImpl(action, node, rest, context, from,
                    to.copy().bind(variable.getName(), values.get(i)), keep, cm);
        } else {
            return getNextStatesApplImpl(action, node, rest, context, from, to, keep, cm);
        }
        choose(node, branches, branch);
        return to;
    }

    private void choose(OpApplNode node, List<List<String>> branches, Branch branch) {
        String place = places.computeIfAbsent(node, Stepper::placeOf);
        List<Choice> choices = new ArrayList<>();
        for (List<String> words : branches) {
            choices.add(new Choice(place, choices.size(), words));
        }
        for (Iterator<Choice> order = chooser.order(choices, made); order.hasNext(); ) {
            Choice choice = order.next();
            int before = made.size();
            made.add(choice);
            branch.follow(choice.index);
            if (successor != null) {
                return;
            }
            made.subList(before, made.size()).clear();
        }
    }

    /** Below the level at which it could give a variable its value, any true branch will do. */
    public static boolean isCondition(ExprNode node, int level) {
        return node.getLevel() < level
                && node.getLevelParams().stream().noneMatch(parameter -> parameter.getArity() > 0);
    }

    /** Those that \E binds, but for the idiom \E x \in {e}, which only names a value. */
    public static List<SymbolNode> chosenNames(OpApplNode exists) {
        List<SymbolNode> names = new ArrayList<>();
        ExprNode[] sets = exists.getBdedQuantBounds();
        for (int i = 0; i < sets.length; i++) {
            OpApplNode set = sets[i] instanceof OpApplNode ? (OpApplNode) sets[i] : null;
            if (set == null || set.getArgs().length != 1
                    || BuiltInOPs.getOpCode(set.getOperator().getName()) != OPCODE_se) {
                names.addAll(Arrays.asList(exists.getBdedQuantSymbolLists()[i]));
            }
        }
        return names;
    }

    public static String placeOf(SemanticNode node) {
        return "p" + Integer.toHexString(node.getLocation().toString().hashCode());
    }

    @Override
    protected Value evalAppl(OpApplNode node, Context c, TLCState s0, TLCState s1, int control, CostModel cm) {
        evaluations++;
        try {
            Value value = evalApplImpl(node, c, s0, s1, control, cm);
            if (outcomes != null && value instanceof BoolValue) {
                outcomes.accept(2 * node.myUID + (((BoolValue) value).val ? 1 : 0));
            }
            return value;
        } catch (RuntimeException error) {
            if (error != thrown) {
                thrown = error;
                thrownAt = node;
            }
            throw error;
        }
    }

    /**
     * TLC finds a definition's level by following every call in it, however often it has been there
     * before. That takes seconds for the decoder. Where names keep their meanings, once is enough.
     */
    @Override
    public int getLevelBound(SemanticNode node, Context c, int tool) {
        levels = levels == null ? new IdentityHashMap<>() : levels;
        boolean wasPlain = isPlain;
        isPlain = (wasPlain || c == Context.Empty) && !changesMeanings(node);
        try {
            if (!isPlain) {
                return super.getLevelBound(node, c, tool);
            }
            Integer level = levels.get(node);
            if (level == null) {
                levels.put(node, level = super.getLevelBound(node, c, tool));
            }
            return level;
        } finally {
            isPlain = wasPlain;
        }
    }

    /** An INSTANCE may substitute. Within a recursion, TLC takes the calls in progress for constants. */
    private static boolean changesMeanings(SemanticNode node) {
        SymbolNode called = node instanceof OpApplNode ? ((OpApplNode) node).getOperator() : null;
        return node instanceof SubstInNode && ((SubstInNode) node).getSubsts().length > 0
                || called instanceof OpDefNode && ((OpDefNode) called).getInRecursive();
    }

    // The rest is as in TLC's FastTool, which cannot be extended.

    @Override
    protected TLCState getNextStates(Action action, SemanticNode node, ActionItemList rest,
            Context c, TLCState s0, TLCState s1, INextStateFunctor keep, CostModel cm) {
        return getNextStatesImpl(action, node, rest, c, s0, s1, keep, cm);
    }

    @Override
    protected TLCState processUnchanged(Action action, SemanticNode node, ActionItemList rest,
            Context c, TLCState s0, TLCState s1, INextStateFunctor keep, CostModel cm) {
        return processUnchangedImpl(action, node, rest, c, s0, s1, keep, cm);
    }

    @Override
    public Value eval(SemanticNode node, Context c, TLCState s0, TLCState s1, int control, CostModel cm) {
        return evalImpl(node, c, s0, s1, control, cm);
    }

    @Override
    protected Value setSource(SemanticNode node, Value value) {
        return value;
    }

    @Override
    public TLCState enabled(SemanticNode node, IActionItemList rest, Context c, TLCState s0, TLCState s1, CostModel cm) {
        return enabledImpl(node, (ActionItemList) rest, c, s0, s1, cm);
    }

    @Override
    protected TLCState enabledAppl(OpApplNode node, ActionItemList rest, Context c, TLCState s0, TLCState s1, CostModel cm) {
        return enabledApplImpl(node, rest, c, s0, s1, cm);
    }

    @Override
    protected TLCState enabledUnchanged(SemanticNode node, ActionItemList rest, Context c, TLCState s0, TLCState s1, CostModel cm) {
        return enabledUnchangedImpl(node, rest, c, s0, s1, cm);
    }
}
