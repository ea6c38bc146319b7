import java.util.*;
import tlc2.tool.impl.Choice;

/**
 * Chooses at random, with a weight of its own for each word. A mild bias makes a walk with some of
 * everything. A strong one makes a walk that is full of what most have little of, in which one
 * process may stand still while another runs. What it leaves out it takes only when nothing else
 * can be done.
 */
final class Bias implements Choice.Chooser {
    // The ratios are those of the likeliest word to the rarest.
    private static final double MILD_RATIO = 10;
    private static final double STRONG_RATIO = 100;
    private static final double MOST_LEFT_OUT = 0.6; // of the words
    private static final double WEIGHT_IF_LEFT_OUT = 1e-5;

    final boolean isStrong;

    private final SplittableRandom random;
    private final double chanceOfLeavingOut;
    private final Map<String, Double> weights = new HashMap<>();

    Bias(SplittableRandom random, boolean isStrong) {
        this.random = random;
        this.isStrong = isStrong;
        chanceOfLeavingOut = isStrong ? MOST_LEFT_OUT * random.nextDouble() : 0;
    }

    @Override
    public Iterator<Choice> order(List<Choice> branches, List<Choice> made) {
        if (branches.size() < 2) return branches.iterator();
        double[] left = new double[branches.size()];
        for (int i = 0; i < left.length; i++) left[i] = weight(branches.get(i));
        return new Iterator<>() {
            private int drawn;

            public boolean hasNext() {
                return drawn < left.length;
            }

            public Choice next() {
                int index = draw(left, random);
                left[index] = 0;
                drawn++;
                return branches.get(index);
            }
        };
    }

    /** One of the indexes, each as likely as its weight says. */
    static int draw(double[] weights, SplittableRandom random) {
        double rest = 0;
        for (int i = 0; i < weights.length; i++) rest += weights[i];
        rest *= random.nextDouble();
        int index = -1;
        for (int i = 0; i < weights.length && rest >= 0; i++) {
            if (weights[i] > 0) rest -= weights[index = i];
        }
        return index;
    }

    private double weight(Choice branch) {
        if (branch.weighedBy != this) {
            branch.weighedBy = this;
            branch.weight = 1;
            for (int i = 0; i < branch.words.size(); i++) {
                String word = branch.words.get(i);
                String key = Words.isString(word) ? word : branch.place + i + "," + word;
                branch.weight *= weights.computeIfAbsent(key, unseen -> drawWeight());
            }
            branch.weight = Math.min(Math.max(branch.weight, 1e-100), 1e100); // A long tuple could reach 0.
        }
        return branch.weight;
    }

    private double drawWeight() {
        double weight = StrictMath.pow(isStrong ? STRONG_RATIO : MILD_RATIO, random.nextDouble() - 0.5);
        return random.nextDouble() < chanceOfLeavingOut ? WEIGHT_IF_LEFT_OUT * weight : weight;
    }
}
