import java.util.*;
import tlc2.tool.impl.Choice;
import tlc2.tool.impl.ModelConfig;
import tlc2.util.Vect;
import tlc2.value.impl.Value;

/**
 * A model as pgtla's evaluator computes it. A state is an array of the variables' values.
 *
 * <p>An action is evaluated as a formula, with one branch of each choice. If it is false, the last
 * choice that has another branch takes that, and the evaluation begins again. So no value that was
 * computed for one branch is left for the next.
 */
final class CompiledModel implements Model {
    /** A choice that this step has come to. */
    private static final class Fork {
        Iterator<Choice> untried;
        Choice taken;
        List<Object> tuples; // of its Offer, at the time
    }

    Object[] now;
    Object[] next;
    final Outcomes outcomes = new Outcomes();

    private final Program program;
    private final Seq variables;
    private final List<Map.Entry<String, Code.Closure>> invariants;
    private final List<Fork> forks = new ArrayList<>();
    private final List<Choice> made = new AbstractList<>() {
        public int size() {
            return forks.size();
        }

        public Choice get(int index) {
            return forks.get(index).taken;
        }
    };
    private int passed; // forks, in this evaluation
    private Choice.Chooser chooser;
    private List<Object> initial;

    /** It takes the Machine over from any earlier one. */
    CompiledModel(Program program, ModelConfig config) {
        Machine.model = this;
        Machine.program = this.program = program;
        variables = program.written("variables");
        for (int i = 0; i < config.getConstants().size(); i++) {
            Vect<?> line = (Vect<?>) config.getConstants().elementAt(i);
            if (line.size() != 2) throw Failure.unsupported("a constant with arguments");
            Machine.keep(TlcModel.converted((Value) line.elementAt(1)), program.kept(program.line((String) line.elementAt(0))), false);
        }
        invariants = new ArrayList<>(program.formulas("always"));
        for (int i = 0; i < config.getInvariants().size(); i++) {
            String name = (String) config.getInvariants().elementAt(i);
            invariants.add(Map.entry(name, program.invariant(config.getOverrides().getOrDefault(name, name))));
        }
    }

    /** The place of the first that is false, or null. */
    String falseAssumption() {
        return firstFalse("assumptions", null, null);
    }

    @Override
    public List<Object> initialStates() {
        if (initial == null) {
            List<Object> states = new ArrayList<>();
            begin((branches, earlier) -> branches.iterator());
            do {
                Object[] state = new Object[variables.size];
                if (firstFalse("init", state, null) == null) states.add(whole(state));
            } while (takeAnotherBranch());
            initial = states;
        }
        return initial;
    }

    @Override
    public Object step(Object state, Choice.Chooser stepChooser) {
        begin(stepChooser);
        do {
            Object[] successor = new Object[variables.size];
            outcomes.add(0);
            if (firstFalse("next", state, successor) == null && !isSame(Seq.of(whole(successor)), Seq.of((Object[]) state))
                    && firstFalse("constraints", successor, null) == null && firstFalse("action constraints", state, successor) == null) {
                return successor;
            }
        } while (takeAnotherBranch());
        return null;
    }

    private void begin(Choice.Chooser stepChooser) {
        chooser = stepChooser;
        forks.clear();
        passed = 0;
    }

    private boolean takeAnotherBranch() {
        passed = 0;
        for (int last = forks.size() - 1; last >= 0; forks.remove(last--)) {
            Fork fork = forks.get(last);
            if (fork.untried.hasNext()) {
                fork.taken = fork.untried.next();
                return true;
            }
        }
        return false;
    }

    boolean isAtNewFork() {
        return passed == forks.size();
    }

    /** The index of the branch to take, whose values are then in the frame, or -1. Only a new fork has `domains`. */
    int fork(Offer offer, Object[] domains, Object[] frame) {
        if (domains != null) {
            offer.update(domains);
            Fork fork = new Fork();
            fork.untried = chooser.order(offer.branches, made);
            if (!fork.untried.hasNext()) return -1;
            fork.taken = fork.untried.next();
            fork.tuples = offer.tuples;
            forks.add(fork);
        }
        Fork fork = forks.get(passed++);
        for (int i = 0; i < offer.slots.length; i++) frame[offer.slots[i]] = ((Seq) fork.tuples.get(fork.taken.index)).get(i);
        return fork.taken.index;
    }

    private static Object[] whole(Object[] state) {
        if (Arrays.asList(state).contains(null)) throw new Failure("a variable is left without a value");
        return state;
    }

    /** Values of different kinds differ. */
    static boolean isSame(Object one, Object other) {
        try {
            return Values.equal(one, other);
        } catch (ClassCastException ofDifferentKinds) {
            return false;
        }
    }

    @Override
    public List<Choice> made() {
        return new ArrayList<>(made);
    }

    @Override
    public String violated(Object previous, Object state) {
        String name = firstFalse(invariants, state, null);
        return name != null ? name : previous == null ? firstFalse("of the start", state, null) : firstFalse("of a step", previous, state);
    }

    private String firstFalse(String kind, Object state, Object successor) {
        return firstFalse(program.formulas(kind), state, successor);
    }

    private String firstFalse(List<Map.Entry<String, Code.Closure>> formulas, Object state, Object successor) {
        now = (Object[]) state;
        next = (Object[]) successor;
        for (Map.Entry<String, Code.Closure> each : formulas) {
            if (!(Boolean) each.getValue().run(each.getValue().newFrame())) return each.getKey();
        }
        return null;
    }

    @Override
    public Object asRecord(Object state) {
        Object record = Seq.EMPTY;
        for (int i = 0; i < variables.size; i++) record = TlcModel.withEntry(record, variables.get(i), ((Object[]) state)[i]);
        return record;
    }

    @Override
    public long shape(Object state, int depth) {
        return Shape.of(Seq.of((Object[]) state), depth);
    }

    @Override
    public String placeOfError() {
        return "an error";
    }

    @Override
    public long work() {
        return outcomes.heard;
    }

    @Override
    public Outcomes outcomes() {
        return outcomes;
    }
}
