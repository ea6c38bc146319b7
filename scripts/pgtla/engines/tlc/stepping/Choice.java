package tlc2.tool.impl;

import java.util.Iterator;
import java.util.List;

/** One branch at a place of the spec. Its words say what it chooses, whatever the evaluator. */
public final class Choice {
    public interface Chooser {
        /** Those of the `branches` to try, in order, after the choices `made` in this step. */
        Iterator<Choice> order(List<Choice> branches, List<Choice> made);
    }

    public final String place;
    public final int index;
    public final List<String> words;

    /** A chooser may keep the branch's weight here. */
    public double weight;
    public Chooser weighedBy;

    public Choice(String place, int index, List<String> words) {
        this.place = place;
        this.index = index;
        this.words = words;
    }
}
