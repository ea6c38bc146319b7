/** The operators of TLA+ and of its standard modules, on finite values, under SANY's names. */
final class Operators {
    static Code compile(String name, Code[] all) {
        Code a = all.length > 0 ? all[0] : null;
        Code b = all.length > 1 ? all[1] : null;
        Code c = all.length > 2 ? all[2] : null;
        switch (name) {
            case "TRUE": return f -> true;
            case "FALSE": return f -> false;
            case "BOOLEAN": return f -> FiniteSet.of(new Object[] {false, true});
            case "\\lnot": return f -> !truth(a, f);
            case "\\land":
            case "$ConjList": return f -> !any(false, all, f);
            case "\\lor":
            case "$DisjList": return f -> any(true, all, f);
            case "=>": return f -> !truth(a, f) || truth(b, f);
            case "\\equiv": return f -> truth(a, f) == truth(b, f);
            case "$IfThenElse": return f -> truth(a, f) ? b.eval(f) : c.eval(f);
            case "=": return f -> Values.equal(a.eval(f), b.eval(f));
            case "/=": return f -> !Values.equal(a.eval(f), b.eval(f));

            case "+": return f -> Math.addExact(number(a, f), number(b, f));
            case "-": return f -> Math.subtractExact(number(a, f), number(b, f));
            case "-.": return f -> Math.negateExact(number(a, f));
            case "*": return f -> Math.multiplyExact(number(a, f), number(b, f));
            case "\\div": return f -> Math.floorDiv(number(a, f), divisor(b, f));
            case "%": return f -> Math.floorMod(number(a, f), divisor(b, f));
            case "<": return f -> number(a, f) < number(b, f);
            case ">": return f -> number(a, f) > number(b, f);
            case "\\leq": return f -> number(a, f) <= number(b, f);
            case "\\geq": return f -> number(a, f) >= number(b, f);
            case "..": return f -> new FiniteSet(number(a, f), number(b, f));

            case "$SetEnumerate": return a == null ? f -> FiniteSet.EMPTY : f -> FiniteSet.of(evalAll(all, f));
            case "\\in": return f -> set(b, f).contains(a.eval(f));
            case "\\notin": return f -> !set(b, f).contains(a.eval(f));
            case "\\union": return f -> set(a, f).union(set(b, f));
            case "\\intersect": return f -> set(a, f).intersection(set(b, f));
            case "\\": return f -> set(a, f).difference(set(b, f));
            case "\\subseteq": return f -> set(a, f).isSubsetOf(set(b, f));
            case "UNION": return f -> union(set(a, f));
            case "Cardinality": return f -> (long) set(a, f).size;

            case "$FcnApply": return f -> Fn.apply(a.eval(f), b.eval(f));
            case "DOMAIN": return f -> Fn.domain(a.eval(f));
            case ":>": return f -> Fn.of(new FiniteSet(Seq.single(a.eval(f))), Seq.single(b.eval(f)));
            case "@@": return f -> Fn.merge(a.eval(f), b.eval(f));

            case "$Tuple": return a == null ? f -> Seq.EMPTY : f -> Seq.of(evalAll(all, f));
            case "Len": return f -> (long) seq(a, f).size;
            case "Head": return f -> Fn.apply(seq(a, f), 1L);
            case "Tail": return f -> tail(seq(a, f));
            case "Append": return f -> append(seq(a, f), b.eval(f));
            case "\\o": return f -> seq(a, f).concat(seq(b, f));
            case "SubSeq": return f -> subSeq(seq(a, f), number(b, f), number(c, f));
            case "SortSeq": return f -> sortSeq(seq(a, f), (Code.Closure) b.eval(f));

            case "Assert": return f -> {
                if (truth(a, f)) return true;
                throw new Failure("an assertion failed: " + Json.brief(b.eval(f)));
            };
            default: return Compiler.unsupported(name);
        }
    }

    static Object[] evalAll(Code[] all, Object[] frame) {
        Object[] values = new Object[all.length];
        for (int i = 0; i < all.length; i++) values[i] = all[i].eval(frame);
        return values;
    }

    static long number(Code code, Object[] frame) {
        return (Long) code.eval(frame);
    }

    private static boolean truth(Code code, Object[] frame) {
        return (Boolean) code.eval(frame);
    }

    private static FiniteSet set(Code code, Object[] frame) {
        return (FiniteSet) code.eval(frame);
    }

    private static Seq seq(Code code, Object[] frame) {
        return (Seq) code.eval(frame);
    }

    private static long divisor(Code code, Object[] frame) {
        long divisor = number(code, frame);
        if (divisor <= 0) throw new Failure("the divisor " + divisor + " is not positive");
        return divisor;
    }

    private static boolean any(boolean wanted, Code[] all, Object[] frame) {
        for (Code each : all) {
            if (truth(each, frame) == wanted) return true;
        }
        return false;
    }

    private static FiniteSet union(FiniteSet sets) {
        FiniteSet all = FiniteSet.EMPTY;
        for (int i = 0; i < sets.size; i++) all = all.union((FiniteSet) sets.get(i));
        return all;
    }

    private static Seq tail(Seq seq) {
        if (seq.size == 0) throw new Failure("an empty sequence has no Tail");
        return seq.slice(1, seq.size);
    }

    private static Seq append(Seq seq, Object item) {
        return seq.inserting(seq.size, item);
    }

    private static Seq subSeq(Seq seq, long from, long to) {
        if (from > to) return Seq.EMPTY;
        if (from < 1 || to > seq.size) throw new Failure("a sequence of " + seq.size + " has no SubSeq " + from + ".." + to);
        return seq.slice((int) from - 1, (int) to);
    }

    /** An insertion sort, as in TLC: an item passes those before it while it precedes them. */
    private static Seq sortSeq(Seq seq, Code.Closure precedes) {
        Object[] sorted = new Object[seq.size];
        boolean wasSorted = true;
        for (int i = 0; i < seq.size; i++) {
            Object item = seq.get(i);
            int place = i;
            for (; place > 0 && (Boolean) precedes.call(item, sorted[place - 1]); place--) sorted[place] = sorted[place - 1];
            sorted[place] = item;
            wasSorted &= place == i;
        }
        return wasSorted ? seq : Seq.of(sorted);
    }
}
