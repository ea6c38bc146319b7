import java.util.*;

/** The standard operators that translated code leaves to the evaluator. Their frame holds their operands. */
final class Builtins {
    private static final Set<String> LITERALS = Set.of("TRUE", "FALSE", "BOOLEAN", "$SetEnumerate", "$Tuple");

    static Code[] readers(int count) {
        Code[] all = new Code[count];
        Arrays.setAll(all, i -> operands -> operands[i]);
        return all;
    }

    static Code compile(String name, int count) {
        if (Products.OPERATORS.contains(name)) return operands -> Products.set(name, operands);
        switch (name) {
            case "TLCEval": return operands -> operands[0];
            case "$SetEnumerate": return FiniteSet::of;
            case "$Tuple":
            case "$Pair": return Seq::of;
            case "ToString": return operands -> Long.toString((Long) operands[0]).intern();
            case "\\o":
                return operands -> operands[0] instanceof String ? ((String) operands[0]).concat((String) operands[1]).intern()
                        : ((Seq) operands[0]).concat((Seq) operands[1]);
            case "SelectSeq": return operands -> selected((Seq) operands[0], (Code.Closure) operands[1]);
            case "small": return operands -> Products.small(operands[0]);
            case "in Nat": return operands -> (Long) operands[0] >= 0;
            case "in Int": return operands -> operands[0] instanceof Long;
            case "in STRING": return operands -> operands[0] instanceof String;
            default: return Operators.compile(name, readers(count));
        }
    }

    /** The value of an expression that only lists numbers or strings, or else null. */
    static Object literal(String name, Seq parts) {
        Object[] values = new Object[parts.size];
        for (int i = 0; i < values.length; i++) {
            if (Compiler.part(parts, i).get(0) != "value") return null;
            values[i] = Compiler.part(parts, i).get(1);
        }
        return LITERALS.contains(name) ? compile(name, values.length).eval(values) : null;
    }

    private static Seq selected(Seq seq, Code.Closure test) {
        Object[] kept = new Object[seq.size];
        int count = 0;
        for (int i = 0; i < seq.size; i++) {
            if ((Boolean) test.call(seq.get(i))) kept[count++] = seq.get(i);
        }
        return count == seq.size ? seq : Seq.of(kept, count);
    }
}
