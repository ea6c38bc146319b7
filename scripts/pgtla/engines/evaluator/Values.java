/**
 * A TLA+ value is a Long, a Boolean, an interned String, a FiniteSet, a Seq or an Fn. Each value has
 * only one of these forms. As in TLC, it is an error to compare values of different kinds.
 */
final class Values {
    static boolean equal(Object a, Object b) {
        if (a == b) return true;
        if (a instanceof String && b instanceof String) return false;
        return compare(a, b) == 0;
    }

    /** A total order on the values of one kind. Smaller sets and functions come first. */
    static int compare(Object a, Object b) {
        if (a == b) return 0;
        if (a instanceof Long) return Long.compare((Long) a, (Long) b);
        if (a instanceof String) return ((String) a).compareTo((String) b);
        if (a instanceof Boolean) return Boolean.compare((Boolean) a, (Boolean) b);
        if (a instanceof FiniteSet) return compareSets((FiniteSet) a, (FiniteSet) b);
        int order = Integer.compare(Fn.values(a).size, Fn.values(b).size);
        if (order == 0) order = Boolean.compare(a instanceof Fn, b instanceof Fn);
        if (order == 0 && a instanceof Fn) order = compareItems(((Fn) a).keys, ((Fn) b).keys);
        return order != 0 ? order : compareItems(Fn.values(a), Fn.values(b));
    }

    private static int compareSets(FiniteSet a, FiniteSet b) {
        return a.size != b.size ? Integer.compare(a.size, b.size) : compareItems(a.members(), b.members());
    }

    private static int compareItems(Seq a, Seq b) {
        return compareItems(a, b, 0);
    }

    /** With as many items of `b`, from `start` on. It passes over the parts that the two share. */
    private static int compareItems(Seq a, Seq b, int start) {
        while (a != b && b.items == null && (start >= b.left.size || start + a.size <= b.left.size)) {
            boolean isRight = start >= b.left.size;
            start -= isRight ? b.left.size : 0;
            b = isRight ? b.right : b.left;
        }
        if (a == b) return 0;
        if (a.items == null) {
            int order = compareItems(a.left, b, start);
            return order != 0 ? order : compareItems(a.right, b, start + a.left.size);
        }
        for (int i = 0; i < a.size; i++) {
            int order = compare(a.items[i], b.get(start + i));
            if (order != 0) return order;
        }
        return 0;
    }

    /** The place of a value in a sorted sequence, or -1. */
    static int indexIn(Seq sorted, Object value) {
        Object[] items = sorted.items;
        if (value instanceof String && items != null && items.length > 0 && items[0] instanceof String) {
            for (int i = 0; i < items.length; i++) {
                if (items[i] == value) return i;
            }
            return -1;
        }
        return Math.max(sorted.search(value), -1);
    }
}
