import java.util.*;
import tlc2.tool.impl.Choice;

/** The branches of a disjunction, or of an \E. The latter are kept for as long as its domains stay the same. */
final class Offer {
    final int[] slots; // of the bound variables
    List<Choice> branches = new ArrayList<>();
    List<Object> tuples; // for each branch, their values

    private final String place;
    private final Seq isChosen; // for each bound variable, whether it is a choice, or only names a value
    private Seq domains;

    Offer(String place, int disjuncts) {
        this(place, new int[0], Seq.EMPTY);
        for (int i = 0; i < disjuncts; i++) branches.add(new Choice(place, i, List.of("or" + i)));
    }

    Offer(String place, int[] slots, Seq isChosen) {
        this.place = place;
        this.slots = slots;
        this.isChosen = isChosen;
    }

    void update(Object[] sets) {
        if (slots.length == 0 || domains != null && CompiledModel.isSame(domains, Seq.of(sets))) return;
        tuples = Products.tuples(sets);
        domains = Seq.of(sets);
        branches = new ArrayList<>();
        for (Object tuple : tuples) {
            List<String> words = new ArrayList<>();
            for (int i = 0; i < sets.length; i++) {
                if ((Boolean) isChosen.get(i)) words.addAll(Words.of(((Seq) tuple).get(i)));
            }
            branches.add(new Choice(place, branches.size(), words));
        }
    }
}
