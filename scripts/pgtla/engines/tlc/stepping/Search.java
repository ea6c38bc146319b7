import java.util.*;

/**
 * Random walks, many of which go on from a state of an earlier one. It counts the steps that have
 * taken each way through the spec, and those that have come to each Shape, and goes back to the rarest.
 */
final class Search {
    private static final int MOST_WALKS = 200_000;
    private static final double CHANCE_OF_FRESH = 0.5; // for a walk
    private static final double CHANCE_OF_STRONG = 0.15; // for its bias
    private static final double CHANCE_OF_TURNING = 0.1; // for a strong bias to be drawn anew after a step
    private static final int MOST_STEPS_BACK = 5;
    private static final int STEPS_ON = 24;
    private static final int[] DEPTHS_OF_NUMBERS = {0, 3, 3, 9};
    // These are for a model whose shapes often repeat, so that it can reach nearly all of them.
    private static final int MORE_WORK = 16;
    private static final double CHANCE_OF_SHAPE = 0.9;
    private static final double CHANCE_OF_STRONG_AMONG_SHAPES = 0.35;
    private static final int SHAPES_COMPARED = 8;
    private static final int STEPS_AMONG_KNOWN = 3;

    /** The shortest walk so far to a way or a shape. A short one has more of the bounds left. */
    private static final class Mark {
        Walk walk;
        int length;
        int visits;

        void visit(Walk by) {
            if (visits++ == 0 || by.steps.size() < length) {
                walk = by;
                length = by.steps.size();
            }
        }
    }

    long walks;
    long steps;

    private final Model model;
    private final int longest;
    private final SplittableRandom random;
    private final Mark[] byWay = new Mark[Outcomes.WAYS];
    private final List<Mark> ways = new ArrayList<>();
    private final Map<Long, Mark> byShape = new HashMap<>();
    private final List<Mark> shapes = new ArrayList<>();
    private final int depthOfNumbers;
    private long stepsToKnownShapes;

    Search(Model model, int longest, long seed) {
        this.model = model;
        this.longest = longest;
        random = new SplittableRandom(seed);
        depthOfNumbers = DEPTHS_OF_NUMBERS[random.nextInt(DEPTHS_OF_NUMBERS.length)];
    }

    /** The first walk that fails, or null. */
    Walk failing(long work, long deadline) {
        int starts = model.initialStates().size();
        long before = model.work();
        while (starts > 0 && (walks == 0 || walks < MOST_WALKS && System.currentTimeMillis() < deadline
                && model.work() - before < (shapesRepeat() ? MORE_WORK * work : work))) {
            Walk walk;
            if (shapesRepeat() && random.nextDouble() < CHANCE_OF_SHAPE) {
                walk = resumed(rareShape(), 0);
                extend(walk, longest, STEPS_AMONG_KNOWN);
            } else if (ways.isEmpty() || random.nextDouble() < CHANCE_OF_FRESH) {
                walk = new Walk(model, random.nextInt(starts));
                extend(walk, longest, longest);
            } else {
                walk = resumed(rareWay(), random.nextInt(MOST_STEPS_BACK + 1));
                extend(walk, Math.min(longest, walk.steps.size() + STEPS_ON), longest);
            }
            walks++;
            if (walk.failure != null) return walk;
        }
        return null;
    }

    private boolean shapesRepeat() {
        return 3 * stepsToKnownShapes > steps;
    }

    private Mark rareShape() {
        Mark rarest = null;
        for (int i = 0; i < SHAPES_COMPARED; i++) {
            Mark mark = shapes.get(random.nextInt(shapes.size()));
            rarest = rarest == null || mark.visits < rarest.visits ? mark : rarest;
        }
        return rarest;
    }

    private Mark rareWay() {
        double[] rarities = new double[ways.size()];
        Arrays.setAll(rarities, i -> 1.0 / ways.get(i).visits);
        return ways.get(Bias.draw(rarities, random));
    }

    private static Walk resumed(Mark mark, int stepsBack) {
        mark.visits++;
        return new Walk(mark.walk, Math.max(0, mark.length - stepsBack));
    }

    /** It ends early after `patience` steps in a row to known shapes. */
    private void extend(Walk walk, int length, int patience) {
        Bias bias = new Bias(random, random.nextDouble() < (shapesRepeat() ? CHANCE_OF_STRONG_AMONG_SHAPES : CHANCE_OF_STRONG));
        model.outcomes().clear();
        for (int left = patience; left > 0 && walk.failure == null && walk.steps.size() < length && walk.extend(bias); ) {
            steps++;
            if (walk.failure != null) return;
            markWays(walk);
            left = marksKnownShape(walk) ? left - 1 : patience;
            if (bias.isStrong && random.nextDouble() < CHANCE_OF_TURNING) bias = new Bias(random, true);
        }
    }

    private void markWays(Walk walk) {
        Outcomes outcomes = model.outcomes();
        for (int i = 0; i < outcomes.count; i++) {
            int way = outcomes.ways[i];
            if (byWay[way] == null) ways.add(byWay[way] = new Mark());
            byWay[way].visit(walk);
        }
        outcomes.clear();
    }

    private boolean marksKnownShape(Walk walk) {
        long shape = model.shape(walk.states.get(walk.steps.size()), depthOfNumbers);
        if (shape == Shape.NONE) return false;
        Mark mark = byShape.computeIfAbsent(shape, unseen -> new Mark());
        mark.visit(walk);
        if (mark.visits == 1) shapes.add(mark);
        else stepsToKnownShapes++;
        return mark.visits > 1;
    }
}
