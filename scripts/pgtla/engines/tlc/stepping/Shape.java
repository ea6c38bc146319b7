/**
 * A hash of a small value that ignores the numbers deep within it. Of a state that leaves who is
 * where, the flags and the sizes, without most LSNs and xids.
 */
final class Shape {
    static final long NONE = 0;

    private static final int MOST_PARTS = 400;

    private long hash;
    private int parts;

    /** Numbers count down to the `depth`. */
    static long of(Object value, int depth) {
        Shape shape = new Shape();
        shape.add(value, depth);
        return shape.parts > MOST_PARTS ? NONE : shape.hash | 1;
    }

    private void add(Object value, int depth) {
        Seq inner = value instanceof FiniteSet ? ((FiniteSet) value).members()
                : value instanceof Seq || value instanceof Fn ? Fn.values(value) : null;
        int own = inner != null ? inner.size : value instanceof Long && depth < 0 ? -1 : value.hashCode();
        hash = (Long.rotateLeft(hash, 23) + own) * 0x9E3779B97F4A7C15L;
        parts++;
        for (int i = 0; inner != null && i < inner.size && parts <= MOST_PARTS; i++) add(inner.get(i), depth - 1);
    }
}
