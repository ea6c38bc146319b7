import java.util.ArrayList;
import java.util.List;
import java.util.Set;

/**
 * SelectSeq, where the test compares an integer of each item with a variable, as in `LAMBDA row :
 * row.xid \notin xids`. A part of the sequence whose integers all lie beside the variable's is kept
 * or dropped whole. Only the other items are tested, so a sequence that is nearly in order takes
 * logarithmic time.
 */
final class Selection {
    private static final Set<String> NEGATIONS = Set.of("/=", "\\notin");
    private static final Set<String> COMPARISONS = Set.of("=", "\\in");

    /** The least and the greatest integer that a field has in a sequence, which remembers this. */
    static final class Bounds {
        private final Object field; // null: the items themselves
        private final Bounds next; // of another field
        private long low = Long.MAX_VALUE;
        private long high = Long.MIN_VALUE;
        private boolean hasOthers; // Some item has no such integer.

        private Bounds(Seq seq, Object field) {
            this.field = field;
            next = seq.bounds;
            if (seq.items == null) {
                for (Bounds part : List.of(of(seq.left, field), of(seq.right, field))) {
                    include(part.low, part.high);
                    hasOthers |= part.hasOthers;
                }
                return;
            }
            for (Object item : seq.items) {
                Object key = field == null ? item : fieldOf(item, field);
                if (key instanceof Long) include((Long) key, (Long) key);
                else hasOthers = true;
            }
        }

        private static Bounds of(Seq seq, Object field) {
            for (Bounds known = seq.bounds; known != null; known = known.next) {
                if (known.field == field) return known;
            }
            return seq.bounds = new Bounds(seq, field);
        }

        private static Object fieldOf(Object item, Object field) {
            boolean isRecord = item instanceof Fn && ((Fn) item).keys.get(0) instanceof String;
            return isRecord && Fn.indexOf(item, field) >= 0 ? Fn.apply(item, field) : null;
        }

        private void include(long least, long greatest) {
            low = Math.min(low, least);
            high = Math.max(high, greatest);
        }

        private boolean areBeside(Seq sorted) {
            if (hasOthers) return false;
            int place = sorted.search(low);
            return place < 0 && (-1 - place == sorted.size || (Long) sorted.get(-1 - place) > high);
        }
    }

    private final Object field;
    private final Code variable;
    private final boolean isSet;
    private final boolean keepsOthers;

    private Selection(Object field, Code variable, String operator) {
        this.field = field;
        this.variable = variable;
        isSet = operator.endsWith("in");
        keepsOthers = NEGATIONS.contains(operator);
    }

    static Code compile(Compiler compiler, Seq parts, Compiler.Scope scope) {
        Code[] all = compiler.compileAll(parts, scope);
        Seq lambda = Compiler.part(parts, 1);
        List<Selection> shortcuts = new ArrayList<>();
        if (lambda.get(0) == "lambda") {
            find(shortcuts, Compiler.part(lambda, 2), Compiler.part(lambda, 1).get(0), true, compiler, scope);
        }
        return frame -> {
            Seq seq = (Seq) all[0].eval(frame);
            Code.Closure test = (Code.Closure) all[1].eval(frame);
            for (int i = 0; seq.items == null && i < shortcuts.size(); i++) {
                Seq integers = shortcuts.get(i).integers(frame);
                if (integers != null) return shortcuts.get(i).select(seq, integers, test);
            }
            return tested(seq, test);
        };
    }

    /** One conjunct can tell only which items are dropped. */
    private static void find(List<Selection> found, Seq test, Object item, boolean isWhole, Compiler compiler, Compiler.Scope scope) {
        if (test.get(0) != "standard") return;
        String operator = (String) test.get(1);
        Seq sides = Compiler.part(test, 2);
        if (operator == "\\land" || operator == "$ConjList") {
            for (int i = 0; i < sides.size; i++) find(found, Compiler.part(sides, i), item, false, compiler, scope);
        } else if (COMPARISONS.contains(operator) || isWhole && NEGATIONS.contains(operator)) {
            Seq key = Compiler.part(sides, 0);
            Seq other = Compiler.part(sides, 1);
            boolean isField = key.get(0) == "standard" && key.get(1) == "$RcdSelect";
            Object field = isField ? Compiler.part(Compiler.part(key, 2), 1).get(1) : null;
            Object owner = variableIn(isField ? Compiler.part(Compiler.part(key, 2), 0) : key);
            if (item.equals(owner) && variableIn(other) != null && !item.equals(variableIn(other))) {
                found.add(new Selection(field, compiler.compile(other, scope), operator));
            }
        }
    }

    /** Its number, if the expression is only a local name. */
    private static Object variableIn(Seq node) {
        return node.get(0) == "local" && Compiler.part(node, 2).size == 0 ? node.get(1) : null;
    }

    /** The variable's, in order. Null if it holds something else, or has no value. */
    private Seq integers(Object[] frame) {
        try {
            Seq sorted = isSet ? ((FiniteSet) variable.eval(frame)).members() : Seq.single(variable.eval(frame));
            return sorted.size == 0 || sorted.get(0) instanceof Long ? sorted : null;
        } catch (RuntimeException error) { // The test meets it again, if it gets that far.
            return null;
        }
    }

    private Seq select(Seq seq, Seq integers, Code.Closure test) {
        if (Bounds.of(seq, field).areBeside(integers)) return keepsOthers ? seq : Seq.EMPTY;
        if (seq.items != null) return tested(seq, test);
        Seq left = select(seq.left, integers, test);
        Seq right = select(seq.right, integers, test);
        return left == seq.left && right == seq.right ? seq : left.concat(right);
    }

    private static Seq tested(Seq seq, Code.Closure test) {
        Object[] kept = new Object[seq.size];
        int count = 0;
        for (int i = 0; i < seq.size; i++) {
            Object item = seq.get(i);
            if ((Boolean) test.call(item)) kept[count++] = item;
        }
        return count == seq.size ? seq : Seq.of(kept, count);
    }
}
