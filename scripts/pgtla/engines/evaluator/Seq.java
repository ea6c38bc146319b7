import java.util.Arrays;
import java.util.List;

/**
 * An immutable sequence, counted from 0: a balanced tree with short arrays for its leaves. A changed
 * copy shares all but a logarithmic part with the original, where TLC copies everything.
 */
final class Seq {
    private static final int LONGEST_LEAF = 32;
    static final Seq EMPTY = new Seq(new Object[0]);

    final int size;
    /** Null unless this is a leaf. */
    final Object[] items;
    private final int height;
    final Seq left;
    final Seq right;
    Selection.Bounds bounds;

    private Seq(Object[] items) {
        this.items = items;
        size = items.length;
        height = 0;
        left = right = null;
    }

    private Seq(Seq left, Seq right) {
        this.left = left;
        this.right = right;
        size = Math.addExact(left.size, right.size);
        height = Math.max(left.height, right.height) + 1;
        items = null;
    }

    /** The array must not be changed afterwards. */
    static Seq of(Object[] items) {
        return items.length <= LONGEST_LEAF ? new Seq(items) : of(items, 0, items.length);
    }

    static Seq of(List<Object> items) {
        return of(items.toArray());
    }

    static Seq single(Object item) {
        return new Seq(new Object[] {item});
    }

    /** The first `count` items. The array must not be changed afterwards. */
    static Seq of(Object[] items, int count) {
        return count == items.length ? of(items) : of(items, 0, count);
    }

    private static Seq of(Object[] items, int from, int to) {
        if (to - from <= LONGEST_LEAF) return new Seq(Arrays.copyOfRange(items, from, to));
        int middle = (from + to) >>> 1;
        return new Seq(of(items, from, middle), of(items, middle, to));
    }

    Object get(int index) {
        Seq node = this;
        while (node.items == null) {
            if (index < node.left.size) {
                node = node.left;
            } else {
                index -= node.left.size;
                node = node.right;
            }
        }
        return node.items[index];
    }

    Seq with(int index, Object item) {
        if (items == null) {
            return index < left.size
                    ? new Seq(left.with(index, item), right)
                    : new Seq(left, right.with(index - left.size, item));
        }
        Object[] changed = Arrays.copyOf(items, size); // Only the slower compiler of the JVM makes clone() fast.
        changed[index] = item;
        return new Seq(changed);
    }

    /** With a new item before the one at `index`, or at the end. */
    Seq inserting(int index, Object item) {
        if (items == null) {
            return index < left.size
                    ? balanced(left.inserting(index, item), right)
                    : balanced(left, right.inserting(index - left.size, item));
        }
        Object[] longer = Arrays.copyOf(items, size + 1);
        System.arraycopy(items, index, longer, index + 1, size - index);
        longer[index] = item;
        return of(longer);
    }

    Seq removing(int index) {
        if (items == null) {
            return index < left.size ? left.removing(index).concat(right) : left.concat(right.removing(index - left.size));
        }
        Object[] shorter = Arrays.copyOf(items, size - 1);
        System.arraycopy(items, index + 1, shorter, index, size - 1 - index);
        return new Seq(shorter);
    }

    Seq concat(Seq other) {
        if (size == 0) return other;
        if (other.size == 0) return this;
        if (items != null && other.items != null && size + other.size <= LONGEST_LEAF) {
            Object[] both = Arrays.copyOf(items, size + other.size);
            System.arraycopy(other.items, 0, both, size, other.size);
            return new Seq(both);
        }
        boolean joinsLastLeaf = items == null && other.items != null;
        if (joinsLastLeaf || height > other.height + 1) return balanced(left, right.concat(other));
        if (other.height > height + 1) return balanced(concat(other.left), other.right);
        return new Seq(this, other);
    }

    /** The heights differ by two at most. These are the rotations of an AVL tree. */
    private static Seq balanced(Seq a, Seq b) {
        if (a.height > b.height + 1) {
            return a.left.height >= a.right.height
                    ? new Seq(a.left, new Seq(a.right, b))
                    : new Seq(new Seq(a.left, a.right.left), new Seq(a.right.right, b));
        }
        if (b.height > a.height + 1) {
            return b.right.height >= b.left.height
                    ? new Seq(new Seq(a, b.left), b.right)
                    : new Seq(new Seq(a, b.left.left), new Seq(b.left.right, b.right));
        }
        return new Seq(a, b);
    }

    /** From `from` up to, but not including, `to`. */
    Seq slice(int from, int to) {
        if (from >= to) return EMPTY;
        if (from == 0 && to == size) return this;
        if (items != null) return new Seq(Arrays.copyOfRange(items, from, to));
        Seq front = left.slice(from, Math.min(to, left.size));
        return front.concat(right.slice(Math.max(from - left.size, 0), to - left.size));
    }

    /** In a sorted sequence, the item's index. If it is absent, -1 less the index it would have. */
    int search(Object item) {
        int low = 0;
        int high = size - 1;
        while (low <= high) {
            int middle = (low + high) >>> 1;
            int order = Values.compare(get(middle), item);
            if (order == 0) return middle;
            if (order < 0) low = middle + 1;
            else high = middle - 1;
        }
        return -1 - low;
    }
}
