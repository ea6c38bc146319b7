/** Which ways one step took through the spec. A way is two outcomes of tests, one right after the other. */
final class Outcomes {
    static final int WAYS = 1 << 15;

    final int[] ways = new int[WAYS];
    int count;
    long heard; // outcomes, in all steps

    private final boolean[] isTaken = new boolean[WAYS];
    private int previous;

    void add(int outcome) {
        int way = (previous * 40_503 + outcome) & (WAYS - 1);
        previous = outcome;
        heard++;
        if (!isTaken[way]) {
            isTaken[way] = true;
            ways[count++] = way;
        }
    }

    void clear() {
        while (count > 0) isTaken[ways[--count]] = false;
    }
}
