import java.util.*;

/** Which parameters an operator is sure to evaluate. Its caller evaluates those at once, and defers the others. */
final class Strictness {
    private final Program program;
    private final Map<Object, Seq> lets = new HashMap<>();
    private final Map<Seq, Set<Object>> ofDefinitions = new IdentityHashMap<>();

    Strictness(Program program) {
        this.program = program;
    }

    boolean needs(Seq definition, int parameter) {
        return neededBy(definition).contains(Compiler.part(definition, 1).get(parameter));
    }

    /** Notes the definitions of a LET. */
    void learn(Seq definitions) {
        for (int i = 0; i < definitions.size; i++) lets.put(Compiler.part(definitions, i).get(0), Compiler.part(definitions, i));
    }

    private Set<Object> neededBy(Seq definition) {
        if (ofDefinitions.putIfAbsent(definition, Set.of()) == null) { // A recursion finds nothing there.
            ofDefinitions.put(definition, needed(Compiler.part(definition, 2)));
        }
        return ofDefinitions.get(definition);
    }

    /** The local names that any evaluation of the expression reads. */
    private Set<Object> needed(Seq node) {
        Set<Object> names = new HashSet<>();
        switch ((String) node.get(0)) {
            case "let":
                learn(Compiler.part(node, 1));
                return needed(Compiler.part(node, 2));
            case "bind": return needed(Compiler.part(Compiler.part(node, 3), 0));
            case "becomes": return needed(Compiler.part(node, 3));
            case "standard": return neededByOperator((String) node.get(1), Compiler.part(node, 2));
            case "global":
                Seq global = program.definition((Long) node.get(1));
                return Overrides.NAMES.contains(global.get(0)) ? neededByOperator("", Compiler.part(node, 2)) : passed(global, node);
            case "local":
                names.add(node.get(1));
                Seq let = lets.get(node.get(1));
                if (let != null) names.addAll(neededBy(let));
                if (let != null) names.addAll(passed(let, node));
                return names;
            default: return names;
        }
    }

    private Set<Object> passed(Seq definition, Seq call) {
        Set<Object> names = new HashSet<>();
        Seq arguments = Compiler.part(call, 2);
        for (int i = 0; i < arguments.size; i++) {
            if (needs(definition, i)) names.addAll(needed(Compiler.part(arguments, i)));
        }
        return names;
    }

    private Set<Object> neededByOperator(String operator, Seq operands) {
        Set<Object> names = new HashSet<>();
        switch (operator) {
            case "\\land": case "$ConjList": case "\\lor": case "$DisjList": case "=>": case "$Except":
                return needed(Compiler.part(operands, 0));
            case "$Case": return needed(Compiler.part(Compiler.part(Compiler.part(operands, 0), 2), 0));
            case "$IfThenElse":
                names.addAll(needed(Compiler.part(operands, 1)));
                names.retainAll(needed(Compiler.part(operands, 2)));
                names.addAll(needed(Compiler.part(operands, 0)));
                return names;
            default:
                for (int i = 0; i < operands.size; i++) names.addAll(needed(Compiler.part(operands, i)));
                return names;
        }
    }
}
