import java.util.*;
import tlc2.tool.impl.Choice;

/**
 * Makes a failing walk simpler, by leaving out steps or taking earlier branches, and then making
 * the choices of its other steps again. Each candidate is a behaviour of the spec, so a poor guess
 * costs only time.
 */
final class Shrinker {
    private static final long WORK = 300_000_000;
    private static final int LARGEST_SHIFT = 3;
    private static final int EARLIER_BRANCHES = 4;
    private static final int LONGEST_FOR_PAIRS = 24;

    private final int longest;
    private final long lastWork;
    private Walk best;

    private Shrinker(Walk failing, int longest) {
        this.longest = longest;
        best = failing;
        lastWork = failing.model.work() + WORK;
    }

    static Walk shrunk(Walk failing, int longest) {
        Shrinker shrinker = new Shrinker(failing, longest);
        for (int run = Integer.highestOneBit(failing.steps.size() / 2); run > 1; run /= 2) {
            shrinker.dropRuns(run);
        }
        while (shrinker.dropRuns(1) || shrinker.takeEarlierBranches() || shrinker.dropPairs()) {}
        return shrinker.best;
    }

    private boolean dropRuns(int length) {
        Walk before = best;
        for (int end = best.steps.size(); end >= length; end = Math.min(end - length, best.steps.size())) {
            if (length > 1 || isChosen(end - 1)) {
                attempt(end - length, stepsFrom(end));
            }
        }
        return best != before;
    }

    private boolean dropPairs() {
        int length = best.steps.size();
        for (int first = 0; first < length && length <= LONGEST_FOR_PAIRS; first++) {
            for (int second = first + 1; second < length; second++) {
                List<List<Choice>> rest = stepsFrom(first + 1);
                rest.remove(second - first - 1);
                if (isChosen(first) && isChosen(second) && attempt(first, rest)) {
                    return true;
                }
            }
        }
        return false;
    }

    private boolean takeEarlierBranches() {
        Walk before = best;
        for (int step = 0; step < best.steps.size(); step++) {
            for (int at = 0; step < best.steps.size() && at < best.steps.get(step).size(); at++) {
                takeEarlierBranch(step, at);
            }
        }
        return best != before;
    }

    private void takeEarlierBranch(int step, int at) {
        Choice taken = best.steps.get(step).get(at);
        for (int index = 0; index < Math.min(taken.index, EARLIER_BRANCHES); index++) {
            List<List<Choice>> rest = stepsFrom(step);
            rest.set(0, new ArrayList<>(rest.get(0)));
            rest.get(0).set(at, new Choice(taken.place, index, List.of("any")));
            if (attempt(step, rest)) {
                return;
            }
        }
    }

    private boolean isChosen(int step) {
        return !best.steps.get(step).isEmpty();
    }

    private List<List<Choice>> stepsFrom(int first) {
        return new ArrayList<>(best.steps.subList(first, best.steps.size()));
    }

    /**
     * Tries the first steps of the best walk, followed by `rest`. What a counter gave out, such as
     * an xid, is lower once an earlier step is gone. So where a number is no longer on offer,
     * it goes by their order, or else lowers the numbers at that place from some number on.
     */
    private boolean attempt(int kept, List<List<Choice>> rest) {
        Replay plain = new Replay("", 0, 0);
        if (improves(plain, kept, rest) || !plain.missed.isEmpty() && improves(Replay.byRank(), kept, rest)) {
            return true;
        }
        for (String place : plain.missed) {
            SortedSet<Integer> earlier = numbersAt(place, best.steps.subList(0, kept));
            SortedSet<Integer> later = numbersAt(place, rest);
            for (int from : earlier.isEmpty() ? later : later.tailSet(earlier.last() + 1)) {
                for (int shift = 1; shift <= LARGEST_SHIFT; shift++) {
                    if (improves(new Replay(place, from, shift), kept, rest)) {
                        return true;
                    }
                }
            }
        }
        return false;
    }

    private boolean improves(Replay replay, int kept, List<List<Choice>> rest) {
        if (best.model.work() > lastWork) {
            return false;
        }
        Walk walk = replay.extended(new Walk(best, kept), rest, longest);
        boolean isBetter = best.failure.equals(walk.failure) && walk.isSimplerThan(best);
        best = isBetter ? walk : best;
        return isBetter;
    }

    private static SortedSet<Integer> numbersAt(String place, List<List<Choice>> steps) {
        SortedSet<Integer> numbers = new TreeSet<>();
        steps.stream().flatMap(List::stream).filter(choice -> choice.place.equals(place))
                .flatMap(choice -> choice.words.stream()).filter(Replay::isNumber)
                .forEach(word -> numbers.add(Integer.valueOf(word)));
        return numbers;
    }
}
