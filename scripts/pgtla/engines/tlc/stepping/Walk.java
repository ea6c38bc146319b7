import java.util.*;
import tlc2.tool.impl.Choice;

/** A behaviour, with the choices that made it. It ends at its first failure. */
final class Walk {
    final Model model;
    final int start; // which of the initial states
    final List<Object> states = new ArrayList<>();
    /** The choices that left each state. A step that threw is the last, and led to no state. */
    final List<List<Choice>> steps = new ArrayList<>();

    String failure; // the property that is violated, or the place of an error
    RuntimeException error;

    Walk(Model model, int start) {
        this.model = model;
        this.start = start;
        states.add(model.initialStates().get(start));
        try {
            failure = model.violated(null, states.get(0));
        } catch (RuntimeException thrown) {
            fail(thrown);
        }
    }

    /** The first steps of another. */
    Walk(Walk whole, int length) {
        model = whole.model;
        start = whole.start;
        states.addAll(whole.states.subList(0, length + 1));
        steps.addAll(whole.steps.subList(0, length));
    }

    /** Takes a step, unless the chooser allows none. */
    boolean extend(Choice.Chooser chooser) {
        Object last = states.get(states.size() - 1);
        try {
            Object next = model.step(last, chooser);
            if (next == null) {
                return false;
            }
            states.add(next);
            failure = model.violated(last, next);
        } catch (RuntimeException thrown) {
            fail(thrown);
        }
        steps.add(model.made());
        return true;
    }

    private void fail(RuntimeException thrown) {
        error = thrown;
        failure = model.placeOfError();
    }

    /** The same choices from the same state, as another evaluator makes them. Null if it lacks that state. */
    Walk repeatedOn(Model other) {
        Object first = model.asRecord(states.get(0));
        for (int i = 0; i < other.initialStates().size(); i++) {
            if (CompiledModel.isSame(first, other.asRecord(other.initialStates().get(i)))) {
                return new Replay("", 0, 0).extended(new Walk(other, i), steps, steps.size());
            }
        }
        return null;
    }

    /** Whether it has fewer steps, or as many and earlier branches. */
    boolean isSimplerThan(Walk other) {
        int longer = steps.size() - other.steps.size();
        return longer < 0 || longer == 0 && sumOfBranches() < other.sumOfBranches();
    }

    private int sumOfBranches() {
        return steps.stream().flatMap(List::stream).mapToInt(choice -> choice.index).sum();
    }
}
