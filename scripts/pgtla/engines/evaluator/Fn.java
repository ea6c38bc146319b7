/** An immutable function or record. One whose domain is 1..n is never an Fn, but a Seq. */
final class Fn {
    /** Sorted. */
    final Seq keys;
    final Seq values;

    Fn(Seq keys, Seq values) {
        this.keys = keys;
        this.values = values;
    }

    /** `values` are in the order of the domain's members. */
    static Object of(FiniteSet domain, Seq values) {
        return domain.isDomainOfSequence() ? values : new Fn(domain.members(), values);
    }

    static FiniteSet domain(Object function) {
        return function instanceof Seq
                ? new FiniteSet(1, ((Seq) function).size)
                : new FiniteSet(((Fn) function).keys);
    }

    static Seq values(Object function) {
        return function instanceof Seq ? (Seq) function : ((Fn) function).values;
    }

    /** The place in `values` of a key, or -1. */
    static int indexOf(Object function, Object key) {
        if (function instanceof Fn) return Values.indexIn(((Fn) function).keys, key);
        int size = ((Seq) function).size;
        return size > 0 && (Long) key >= 1 && (Long) key <= size ? (int) ((Long) key - 1) : -1;
    }

    static Object apply(Object function, Object key) {
        int index = indexOf(function, key);
        if (index < 0) {
            throw new Failure(Json.brief(key) + " is not in the domain " + Json.brief(domain(function)));
        }
        return values(function).get(index);
    }

    /** With another value at a place in `values`. */
    static Object with(Object function, int index, Object value) {
        Seq changed = values(function).with(index, value);
        return function instanceof Seq ? changed : new Fn(((Fn) function).keys, changed);
    }

    /** Basics!Without. */
    static Object without(Object function, FiniteSet gone) {
        FiniteSet domain = domain(function);
        FiniteSet found = domain.intersection(gone);
        if (found.size == 0) return function;
        Seq values = values(function);
        for (int i = found.size - 1; i >= 0; i--) values = values.removing(indexOf(function, found.get(i)));
        return of(domain.difference(found), values);
    }

    /** first @@ second. The smaller one is put into the larger. */
    static Object merge(Object first, Object second) {
        boolean firstIsSmaller = values(first).size < values(second).size;
        Object small = firstIsSmaller ? first : second;
        Object large = firstIsSmaller ? second : first;
        FiniteSet added = domain(small);
        if (added.size == 0) return large;
        Seq keys = domain(large).members();
        Seq values = values(large);
        for (int i = 0; i < added.size; i++) {
            int place = keys.search(added.get(i));
            if (place < 0) {
                keys = keys.inserting(-1 - place, added.get(i));
                values = values.inserting(-1 - place, values(small).get(i));
            } else if (firstIsSmaller) {
                values = values.with(place, values(small).get(i));
            }
        }
        return of(new FiniteSet(keys), values);
    }
}
