import java.util.*;
import java.util.function.Function;

/** The sets that have a member for each way of taking one from each of several sets. */
final class Products {
    static final Set<String> OPERATORS = Set.of("$CartesianProd", "$SetOfFcns", "$SetOfRcds", "SUBSET");

    private static final int LARGEST = 100_000;
    private static final int LARGEST_SMALL = 64;

    static Object small(Object set) {
        if (((FiniteSet) set).size > LARGEST_SMALL) throw Failure.unsupported("a test in so large a set");
        return set;
    }

    static List<Object> tuples(Object[] sets) {
        List<Object> tuples = List.of(Seq.EMPTY);
        for (Object each : sets) {
            FiniteSet set = (FiniteSet) each;
            if ((long) tuples.size() * set.size > LARGEST) throw Failure.unsupported("so large a set");
            List<Object> longer = new ArrayList<>();
            for (Object tuple : tuples) {
                for (int i = 0; i < set.size; i++) longer.add(((Seq) tuple).concat(Seq.single(set.get(i))));
            }
            tuples = longer;
        }
        return tuples;
    }

    /** The operator is under SANY's name. The operands of a set of records are pairs of a name and a set. */
    static FiniteSet set(String operator, Object[] operands) {
        if (operator.equals("$CartesianProd")) return mapped(operands, tuple -> tuple);
        if (operator.equals("$SetOfRcds")) {
            Object fields = Seq.EMPTY;
            for (Object pair : operands) fields = TlcModel.withEntry(fields, ((Seq) pair).get(0), ((Seq) pair).get(1));
            return functions(Fn.domain(fields), Fn.values(fields)::get, function -> function);
        }
        FiniteSet domain = (FiniteSet) operands[0];
        if (operator.equals("$SetOfFcns")) return functions(domain, i -> operands[1], function -> function);
        return functions(domain, i -> FiniteSet.of(new Object[] {false, true}), isIn -> {
            List<Object> members = new ArrayList<>();
            for (int i = 0; i < domain.size; i++) {
                if ((Boolean) Fn.values(isIn).get(i)) members.add(domain.get(i));
            }
            return new FiniteSet(Seq.of(members));
        });
    }

    private static FiniteSet functions(FiniteSet domain, Function<Integer, Object> rangeAt, Function<Object, Object> member) {
        Object[] ranges = new Object[domain.size];
        Arrays.setAll(ranges, rangeAt::apply);
        return mapped(ranges, tuple -> member.apply(Fn.of(domain, tuple)));
    }

    private static FiniteSet mapped(Object[] sets, Function<Seq, Object> member) {
        return FiniteSet.of(tuples(sets).stream().map(tuple -> member.apply((Seq) tuple)).toArray());
    }
}
