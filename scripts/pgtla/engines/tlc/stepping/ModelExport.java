import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.function.IntFunction;
import tla2sany.semantic.*;
import tlc2.tool.Action;
import tlc2.tool.impl.Stepper;
import tlc2.util.Context;
import tlc2.util.Vect;
import tlc2.value.impl.Value;

/**
 * Writes the model that TLC has read as a Program. It serves any values of the constants, and
 * any invariants. The last line is a record of the formulas that the config names. Besides Export's
 * expressions there are these, in which a variable is its number:
 *
 * <pre>
 * ["variable", variable, isPrimed]    ["becomes", variable, isPrimed, value]
 * ["primed", expression]              ["either", place, disjuncts]
 * ["of the state", line]              ["some", place, numbers, domains, body, which are choices]
 * ["of the step", line]
 * </pre>
 *
 * A definition without parameters is "global" only if it is constant.
 * A "becomes" stands only where TLC would give a value, and "either" and "some" where Stepper would choose.
 */
final class ModelExport extends Export {
    private static final Set<String> INFINITE = Set.of("Nat", "Int", "STRING");

    private final Stepper spec;
    private final List<OpDeclNode> variables;
    /** By definition, the name of its copy that is read as an action. */
    private final Map<SymbolNode, Long> copies = new IdentityHashMap<>();
    private final List<Object> globalCopies = new ArrayList<>();
    private boolean isPrimed; // whether it is reading Next, and not Init

    private ModelExport(Stepper spec) {
        this.spec = spec;
        variables = List.of(spec.getSpecProcessor().getVariablesNodes());
    }

    static Program of(Stepper spec) throws IOException {
        ModelExport export = new ModelExport(spec);
        StringBuilder formulas = Json.write(export.formulas(), new StringBuilder());
        return new Program(new Table(Files.writeString(Path.of("model.jsonl"), export.table(spec.getRootModule()) + formulas + "\n")));
    }

    private Object formulas() {
        Vect<Action> init = spec.getInitStateSpec();
        Action[] conjuncts = new Action[init.size()];
        Arrays.setAll(conjuncts, init::elementAt);
        Map<String, Seq> formulas = new LinkedHashMap<>();
        formulas.put("variables", each(variables.size(), i -> name(variables.get(i))));
        formulas.put("init", generator(false, conjuncts));
        formulas.put("next", generator(true, spec.getNextStateSpec()));
        formulas.put("always", named(spec.getInvNames(), spec.getInvariants()));
        formulas.put("of the start", named(spec.getImpliedInitNames(), spec.getImpliedInits()));
        formulas.put("of a step", named(spec.getImpliedActNames(), spec.getImpliedActions()));
        formulas.put("constraints", located(spec.getModelConstraints()));
        formulas.put("action constraints", located(spec.getActionConstraints()));
        formulas.put("assumptions", located(spec.getAssumptions()));
        Object record = Seq.EMPTY;
        for (String name : formulas.keySet()) record = TlcModel.withEntry(record, name, formulas.get(name));
        return record;
    }

    /** The parts of the PROPERTY section. An INVARIANT is found by its name. */
    @SuppressWarnings("unchecked")
    private Seq named(String[] names, Action[] formulas) {
        List<Object> pairs = new ArrayList<>();
        for (int i = 0; i < names.length; i++) {
            if (!spec.getModelConfig().getInvariants().contains(names[i])) pairs.add(seq(names[i], expression(bare(formulas[i]))));
        }
        return Seq.of(pairs);
    }

    private Seq located(ExprNode[] formulas) {
        return each(formulas.length, i -> seq(formulas[i].getLocation().toString(), expression(formulas[i])));
    }

    private Seq generator(boolean isOfNext, Action... conjuncts) {
        isPrimed = isOfNext;
        copies.clear();
        globalCopies.clear();
        Seq body = standard("$ConjList", each(conjuncts.length, i -> action(bare(conjuncts[i]))));
        return seq(seq("", seq("let", Seq.of(globalCopies), body)));
    }

    private static SemanticNode bare(Action formula) {
        if (formula == null || formula.con != Context.Empty) throw Failure.unsupported("a formula with bound names");
        return formula.pred;
    }

    // Expressions.

    @Override
    Seq expression(SemanticNode node) {
        ExprOrOpArgNode[] operands = node instanceof OpApplNode ? ((OpApplNode) node).getArgs() : null;
        switch (operands == null ? "" : name(((OpApplNode) node).getOperator())) {
            case "'": return primed(expression(operands[0]));
            case "UNCHANGED": return unchanged(operands[0], false);
            case "$SquareAct": return standard("\\lor", seq(expression(operands[0]), unchanged(operands[1], false)));
            case "\\in": return within(expression(operands[0]), expression(operands[1]));
            case "\\subseteq": return subset(expression(operands[0]), expression(operands[1]));
            default: return super.expression(node);
        }
    }

    /** The evaluator has only finite sets, but an ASSUME says that a setting is in Nat, or in Nat \ {0}. */
    private static boolean isInfinite(Seq set) {
        return set.get(0) == "standard"
                && (INFINITE.contains(set.get(1)) || set.get(1).equals("\\") && isInfinite((Seq) ((Seq) set.get(2)).get(0)));
    }

    private static Seq within(Seq member, Seq set) {
        if (!isInfinite(set)) return standard("\\in", seq(member, tested(set)));
        Seq sides = (Seq) set.get(2);
        return sides.size == 0 ? standard("in " + set.get(1), seq(member))
                : standard("\\land", seq(within(member, (Seq) sides.get(0)), standard("\\notin", seq(member, sides.get(1)))));
    }

    /** TLC tests for membership in a product without listing it, so a large one is left to TLC. */
    private static Seq tested(Seq set) {
        return set.get(0) == "standard" && Products.OPERATORS.contains(set.get(1)) ? standard("small", seq(set)) : set;
    }

    private Seq subset(Seq part, Seq whole) {
        if (!isInfinite(whole)) return standard("\\subseteq", seq(part, tested(whole)));
        Long member = local(new Object());
        return seq("bind", "$BoundedForall", seq(member), seq(part), within(seq("local", member, Seq.EMPTY), whole));
    }

    /** A parameter or a LET keeps its value, so it cannot be read in two states. */
    private static Seq primed(Seq plain) {
        if (plain.get(0) == "variable") return seq("variable", plain.get(1), true);
        boolean hasLocal = Json.write(plain, new StringBuilder()).indexOf("[\"local\"") >= 0;
        return hasLocal ? seq("unsupported", "a prime on a local name") : seq("primed", plain);
    }

    private Seq unchanged(ExprOrOpArgNode node, boolean isAction) {
        if (node instanceof OpApplNode) {
            ExprOrOpArgNode[] parts = ((OpApplNode) node).getArgs();
            SymbolNode operator = meant(((OpApplNode) node).getOperator());
            if (name(operator).equals("$Tuple")) return standard("$ConjList", each(parts.length, i -> unchanged(parts[i], isAction)));
            if (isComputedAnew(operator)) return unchanged(((OpDefNode) operator).getBody(), isAction);
        }
        Seq plain = expression(node);
        return isAction && plain.get(0) == "variable" ? seq("becomes", plain.get(1), true, plain)
                : standard("=", seq(primed(plain), plain));
    }

    @Override
    Seq call(SymbolNode written, Seq arguments) {
        SymbolNode operator = meant(written);
        if (variables.contains(operator)) return seq("variable", (long) variables.indexOf(operator), false);
        Seq call = super.call(operator, arguments);
        if (call.get(0) != "global" || !isComputedAnew(operator)) return call;
        int level = spec.getLevelBound(((OpDefNode) operator).getBody(), Context.Empty, spec.getId());
        return seq(level < LevelConstants.ActionLevel ? "of the state" : "of the step", call.get(1));
    }

    /** TLC has replaced each constant definition by its value. */
    private boolean isComputedAnew(SymbolNode operator) {
        return operator.getKind() == ASTConstants.UserDefinedOpKind && operator.getArity() == 0
                && !(spec.lookup(((OpDefNode) operator).getSource()) instanceof Value);
    }

    /** After the config's `name <- other`. */
    private SymbolNode meant(SymbolNode written) {
        String other = spec.getModelConfig().getOverrides().get(name(written));
        return other == null ? written : spec.getRootModule().getOpDef(other);
    }

    // Actions, and the initial predicate.

    private Seq action(SemanticNode node) {
        if (!acts(node)) return expression(node);
        if (node instanceof LabelNode) return action(((LabelNode) node).getBody());
        if (node instanceof LetInNode) return letAction((LetInNode) node);
        if (!(node instanceof OpApplNode)) return expression(node);
        OpApplNode applied = (OpApplNode) node;
        ExprOrOpArgNode[] parts = applied.getArgs();
        String operator = name(applied.getOperator());
        switch (operator) {
            case "\\land":
            case "$ConjList": return standard(operator, each(parts.length, i -> action(parts[i])));
            case "\\lor":
            case "$DisjList": return seq("either", Stepper.placeOf(node), each(parts.length, i -> action(parts[i])));
            case "=>":
            case "$Pair":
            case "$IfThenElse": return standard(operator, each(parts.length, i -> i == 0 ? expression(parts[0]) : action(parts[i])));
            case "$Case": return standard(operator, each(parts.length, i -> action(parts[i])));
            case "$BoundedForall":
            case "$BoundedExists": return quantified(applied);
            case "=":
            case "\\in": return assignment(applied);
            case "UNCHANGED": return unchanged(parts[0], true);
            default: return actionCall(applied);
        }
    }

    private boolean acts(SemanticNode node) {
        int level = isPrimed ? LevelConstants.ActionLevel : LevelConstants.VariableLevel;
        return node instanceof ExprNode && !Stepper.isCondition((ExprNode) node, level);
    }

    private Seq quantified(OpApplNode node) {
        Seq plain = expression(node);
        if (plain.get(0) != "bind") return plain;
        Seq body = action(node.getArgs()[0]);
        Seq numbers = (Seq) plain.get(2);
        List<Long> chosen = new ArrayList<>();
        Stepper.chosenNames(node).forEach(name -> chosen.add(local(name)));
        return chosen.isEmpty() || plain.get(1).equals("$BoundedForall") ? plain.with(4, body)
                : seq("some", Stepper.placeOf(node), numbers, plain.get(3), body, each(numbers.size, i -> chosen.contains(numbers.get(i))));
    }

    private Seq assignment(OpApplNode node) {
        Seq left = expression(node.getArgs()[0]);
        if (left.get(0) != "variable" || !left.get(2).equals(isPrimed)) return expression(node);
        Seq right = expression(node.getArgs()[1]);
        if (name(node.getOperator()).equals("=")) return seq("becomes", left.get(1), isPrimed, right);
        Long member = local(new Object());
        Seq body = seq("becomes", left.get(1), isPrimed, seq("local", member, Seq.EMPTY));
        return seq("some", Stepper.placeOf(node), seq(member), seq(right), body, seq(true));
    }

    private Seq letAction(LetInNode let) {
        Seq definitions = (Seq) expression(let).get(1);
        for (OpDefNode each : let.getLets()) copies.put(each, local(new Object()));
        for (OpDefNode each : let.getLets()) definitions = definitions.concat(Seq.single(copy(each)));
        return seq("let", definitions, action(let.getBody()));
    }

    private Seq actionCall(OpApplNode node) {
        Seq plain = expression(node);
        SymbolNode operator = meant(node.getOperator());
        boolean isGlobal = plain.get(0) == "global" || plain.get(0) == "of the state" || plain.get(0) == "of the step";
        if (isGlobal && operator instanceof OpDefNode && (operator.getArity() > 0 || isComputedAnew(operator))) {
            operator = ((OpDefNode) operator).getSource();
            if (copies.putIfAbsent(operator, local(new Object())) == null) globalCopies.add(copy((OpDefNode) operator));
        }
        if (!copies.containsKey(operator)) return plain;
        ExprOrOpArgNode[] arguments = node.getArgs();
        return seq("local", copies.get(operator), each(arguments.length, i -> argument(arguments[i])));
    }

    /** An operator with primes that is passed to an action is taken for an action. */
    private Seq argument(ExprOrOpArgNode node) {
        SymbolNode passed = node instanceof OpArgNode ? meant(((OpArgNode) node).getOp()) : null;
        if (!(passed instanceof OpDefNode) || !acts(((OpDefNode) passed).getBody())) return expression(node);
        return definition("lambda", (OpDefNode) passed).with(2, action(((OpDefNode) passed).getBody()));
    }

    private Seq copy(OpDefNode definition) {
        FormalParamNode[] own = definition.getParams();
        return seq(copies.get(definition), each(own.length, i -> local(own[i])), action(definition.getBody()));
    }

    private static Seq standard(String operator, Seq operands) {
        return seq("standard", operator, operands);
    }

    private static Seq each(int count, IntFunction<Object> item) {
        Object[] items = new Object[count];
        Arrays.setAll(items, item);
        return Seq.of(items);
    }
}
