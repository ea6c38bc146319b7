import java.util.*;
import tlc2.tool.impl.Choice;

/** Makes the choices of earlier steps again, as far as they are still on offer. */
final class Replay implements Choice.Chooser {
    final Set<String> missed = new TreeSet<>(); // the places that did not offer a wanted number

    private final String shiftedPlace;
    private final int from;
    private final int shift;
    private boolean goesByRank;
    private List<Choice> wanted;

    /**
     * At `shiftedPlace`, numbers from `from` on are `shift` lower than they were. In place of any
     * other value that is not on offer, it takes the branch that is `shift` further on.
     */
    Replay(String shiftedPlace, int from, int shift) {
        this.shiftedPlace = shiftedPlace;
        this.from = from;
        this.shift = shift;
    }

    /** Among numbers it takes the first, the second and so on, as before, whatever they are now. */
    static Replay byRank() {
        Replay replay = new Replay("", 0, 0);
        replay.goesByRank = true;
        return replay;
    }

    /** A step that cannot be taken is skipped. One that needs no choice is taken when it comes. */
    Walk extended(Walk walk, List<List<Choice>> steps, int longest) {
        Deque<List<Choice>> left = new ArrayDeque<>(steps);
        left.removeIf(List::isEmpty);
        left.add(List.of());
        while (!left.isEmpty() && walk.failure == null && walk.steps.size() < longest) {
            wanted = left.peek();
            if (!walk.extend(this) || !walk.model.made().isEmpty()) {
                left.pop();
            }
        }
        return walk;
    }

    @Override
    public Iterator<Choice> order(List<Choice> branches, List<Choice> made) {
        return toTry(branches, made).iterator();
    }

    private List<Choice> toTry(List<Choice> branches, List<Choice> made) {
        Choice before = branches.isEmpty() ? null : wantedAt(branches.get(0).place, made);
        if (before == null) {
            return made.isEmpty() ? List.of() : branches;
        }
        boolean isOfNumbers = before.words.stream().allMatch(Replay::isNumber);
        if (goesByRank && isOfNumbers && before.index < branches.size()) {
            return List.of(branches.get(before.index));
        }
        List<String> words = new ArrayList<>(before.words);
        if (before.place.equals(shiftedPlace)) {
            words.replaceAll(word -> isNumber(word) ? shifted(Integer.parseInt(word)) : word);
        }
        for (Choice branch : branches) {
            if (branch.words.equals(words)) {
                return List.of(branch);
            }
        }
        if (isOfNumbers) {
            missed.add(before.place);
            return List.of();
        }
        return List.of(branches.get((before.index + shift) % branches.size()));
    }

    /** A step can come to one place several times. */
    private Choice wantedAt(String place, List<Choice> made) {
        long visits = made.stream().filter(choice -> choice.place.equals(place)).count();
        return wanted.stream().filter(choice -> choice.place.equals(place))
                .skip(visits).findFirst().orElse(null);
    }

    private String shifted(int number) {
        return number >= from ? "" + (number - shift) : number >= from - shift ? "gone" : "" + number;
    }

    static boolean isNumber(String word) {
        return Character.isDigit(word.charAt(0));
    }
}
