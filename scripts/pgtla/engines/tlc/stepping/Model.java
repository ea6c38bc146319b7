import java.util.List;
import tlc2.tool.impl.Choice;

/** A spec with its config, as one evaluator steps through it. Only that evaluator reads its states. */
interface Model {
    List<Object> initialStates();

    /** A successor that differs from the state and meets the constraints, or null. */
    Object step(Object state, Choice.Chooser chooser);

    /** The choices of the last step, even if it threw. */
    List<Choice> made();

    /** The first property that the state violates, or the step to it, or null. An initial state has no `previous`. */
    String violated(Object previous, Object state);

    /** The state as a record of pgtla's evaluator. */
    Object asRecord(Object state);

    /** Its Shape, if that is cheap to find. */
    long shape(Object state, int depth);

    /** Where the last exception was thrown. */
    String placeOfError();

    /** What the evaluator has done so far. It is the same on every machine. */
    long work();

    /** Where it notes the outcome of each test in the spec. */
    Outcomes outcomes();
}
