import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.function.Function;
import tlc2.TLCGlobals;
import tlc2.output.EC;
import tlc2.output.MP;
import tlc2.tool.Action;
import tlc2.tool.TLCState;
import tlc2.tool.impl.Choice;
import tlc2.tool.impl.ModelConfig;
import tlc2.util.FP64;
import util.SimpleFilenameToStream;

/**
 * Looks for a failing walk of a model, and prints it shrunk, in TLC's words. The arguments are MODULE
 * KEY STEPS, where models that differ only in constants and invariants have one KEY, and then one of:
 *
 * <pre>
 * search SEED WORK MILLISECONDS    where WORK is for TLC
 * repeat FILE                      makes the choices in the file again
 * sketch FILE                      the same, but it may print only the failure's name and choices
 * compare SEED                     makes walks on both evaluators, and says where they differ
 * </pre>
 *
 * pgtla's evaluator does the work if it can, and TLC then makes the choices of the failure again.
 * Only TLC's own walk is printed. Where the two disagree, TLC does all the work.
 */
public final class Simulation {
    private static final long COMPILED_WORK = 600_000; // Short batches try many settings.
    private static final int MOST_EXPORTED = 16;
    private static final int SUBSTITUTES = 6;
    private static final int COMPARED_WALKS = 6;
    /** These outlast the run, so that SANY reads each model once. */
    private static final Map<String, Program> EXPORTED = new LinkedHashMap<>() {
        protected boolean removeEldestEntry(Map.Entry<String, Program> eldest) {
            return size() > MOST_EXPORTED;
        }
    };

    private static final class FalseAssumption extends RuntimeException {}

    private final String module;
    private final String key;
    private final int longest;
    private TlcModel tlc;

    private Simulation(List<String> arguments) {
        module = arguments.get(0);
        key = arguments.get(1);
        longest = Integer.parseInt(arguments.get(2));
    }

    public static void run(List<String> arguments) throws IOException {
        TLCGlobals.tool = true;
        FP64.Init(0);
        MP.printMessage(EC.TLC_VERSION, TLCGlobals.versionOfTLC);
        try {
            new Simulation(arguments).run(arguments.get(3), arguments.subList(4, arguments.size()));
        } catch (FalseAssumption alreadyPrinted) {
            // Python draws other settings.
        } catch (util.Assert.TLCRuntimeException error) {
            say(error.errorCode, MP.ERROR, error.getMessage());
        } catch (RuntimeException error) {
            say(EC.GENERAL, MP.ERROR, error.toString());
        } catch (StackOverflowError error) {
            MP.printError(EC.SYSTEM_STACK_OVERFLOW);
        }
        say(EC.TLC_FINISHED, MP.NONE, "Finished");
    }

    private void run(String task, List<String> rest) throws IOException {
        if (task.equals("compare")) {
            compare(Long.parseLong(rest.get(0)));
        } else if (task.equals("search")) {
            long deadline = System.currentTimeMillis() + Long.parseLong(rest.get(2));
            find(model -> search(model, Long.parseLong(rest.get(0)), Long.parseLong(rest.get(1)), deadline), false);
        } else {
            List<String> lines = Files.readAllLines(Path.of(rest.get(0)));
            find(model -> repeat(model, lines), task.equals("sketch"));
        }
    }

    private TlcModel tlc() {
        if (tlc == null) {
            tlc = new TlcModel(module);
            if (tlc.spec.checkAssumptions() != EC.NO_ERROR) throw new FalseAssumption();
        }
        return tlc;
    }

    /** Null if pgtla's evaluator cannot even compute the initial states. */
    private CompiledModel compiled() throws IOException {
        if (!EXPORTED.containsKey(key)) {
            tlc(); // What TLC finds wrong with the model ends the run.
            try {
                EXPORTED.put(key, ModelExport.of(tlc.spec));
            } catch (RuntimeException unsupported) {
                leaveToTlc(unsupported);
                EXPORTED.put(key, null);
            }
        }
        if (EXPORTED.get(key) == null) return null;
        ModelConfig config = tlc != null ? tlc.spec.getModelConfig() : new ModelConfig(module + ".cfg", new SimpleFilenameToStream());
        if (tlc == null) config.parse();
        try {
            CompiledModel model = new CompiledModel(EXPORTED.get(key), config);
            String falseAssumption = model.falseAssumption();
            if (falseAssumption == null) return model.initialStates().isEmpty() ? null : model;
            MP.printError(EC.TLC_ASSUMPTION_FALSE, falseAssumption);
        } catch (RuntimeException | StackOverflowError | LinkageError unsupported) {
            leaveToTlc(unsupported);
            return null;
        }
        throw new FalseAssumption();
    }

    private void find(Function<Model, Walk> finder, boolean isSketch) throws IOException {
        Model compiled = compiled();
        Walk proposed = null;
        try {
            if (compiled != null && (proposed = finder.apply(compiled)) == null) return;
            if (proposed != null && proposed.error == null) proposed = Shrinker.shrunk(proposed, longest);
        } catch (StackOverflowError | LinkageError unsupported) {
            leaveToTlc(unsupported);
            proposed = null;
        }
        boolean isShrunk = proposed != null && proposed.error == null;
        if (isShrunk && isSketch) {
            printChoices(proposed, proposed.start);
            return;
        }
        Walk walk = proposed == null ? null : proposed.repeatedOn(tlc());
        if (walk == null || walk.failure == null) {
            if (proposed != null) leaveToTlc(isShrunk ? "TLC does not confirm the failure" : proposed.error);
            isShrunk = false;
            walk = finder.apply(tlc());
        }
        if (walk != null) {
            if (!isShrunk) walk = Shrinker.shrunk(walk, longest);
            print(walk);
            printChoices(walk, isShrunk ? proposed.start : walk.start);
        }
    }

    /** For the output that is kept with a counterexample or an error. */
    private static void leaveToTlc(Object why) {
        System.out.println("Left to TLC: " + why);
    }

    private Walk search(Model model, long seed, long work, long deadline) {
        Search search = new Search(model, longest, seed);
        Walk failing = search.failing(model == tlc ? work : COMPILED_WORK, deadline);
        System.out.println("@walked " + search.walks + " " + search.steps + " " + (failing == null ? 0 : failing.steps.size()));
        return failing;
    }

    /** The lines are those that `printChoices` began with "@choices". They may be of other constants. */
    private Walk repeat(Model model, List<String> lines) {
        List<List<Choice>> steps = new ArrayList<>();
        for (String line : lines.subList(1, lines.size())) {
            List<Choice> step = new ArrayList<>();
            for (String choice : line.split(" ")) {
                List<String> parts = List.of(choice.split(","));
                step.add(new Choice(parts.get(0), Integer.parseInt(parts.get(1)), parts.subList(2, parts.size())));
            }
            steps.add(step);
        }
        int starts = model.initialStates().size();
        for (int shift = 0; shift <= SUBSTITUTES && starts > 0; shift++) {
            Replay replay = shift < SUBSTITUTES ? new Replay("", 0, shift) : Replay.byRank();
            Walk walk = replay.extended(new Walk(model, Integer.parseInt(lines.get(0)) % starts), steps, longest);
            if (walk.failure != null) return walk;
        }
        return null;
    }

    /** Each evaluator in turn makes a walk, and the other must come to the same states and verdict. */
    private void compare(long seed) throws IOException {
        Model[] models = {compiled(), tlc()};
        SplittableRandom random = new SplittableRandom(seed);
        for (int i = 0; models[0] != null && i < COMPARED_WALKS; i++) {
            Model one = models[i % 2], other = models[1 - i % 2];
            Walk walk = new Walk(one, random.nextInt(one.initialStates().size()));
            Bias bias = new Bias(random, false);
            while (walk.failure == null && walk.steps.size() < longest && walk.extend(bias)) {}
            Walk again = walk.repeatedOn(other);
            int same = 0;
            while (again != null && same < Math.min(walk.states.size(), again.states.size())
                    && CompiledModel.isSame(one.asRecord(walk.states.get(same)), other.asRecord(again.states.get(same)))) same++;
            boolean agree = same == walk.states.size() && Objects.equals(walk.failure, again.failure) && walk.error == null;
            System.out.println("@compared " + (agree ? same : "they differ after " + same + " states"));
        }
    }

    private void print(Walk walk) {
        List<String> actions = new ArrayList<>(List.of("<Initial predicate>"));
        for (int i = 1; i < walk.states.size(); i++) {
            actions.add(actionBetween((TLCState) walk.states.get(i - 1), (TLCState) walk.states.get(i)));
        }
        if (walk.error == null) {
            boolean isOfStep = !walk.steps.isEmpty() && List.of(tlc.spec.getImpliedActNames()).contains(walk.failure);
            MP.printError(isOfStep ? EC.TLC_ACTION_PROPERTY_VIOLATED_BEHAVIOR : EC.TLC_INVARIANT_VIOLATED_BEHAVIOR, walk.failure);
        } else {
            say(EC.GENERAL, MP.ERROR, String.valueOf(walk.error.getMessage()));
            say(EC.TLC_NESTED_EXPRESSION, MP.ERROR, walk.failure);
        }
        for (int i = 0; i < walk.states.size(); i++) {
            say(EC.TLC_STATE_PRINT2, MP.STATE, (i + 1) + ": " + actions.get(i) + "\n" + walk.states.get(i));
        }
    }

    /** The two evaluators number the initial states differently, and a repeat begins with pgtla's own. */
    private static void printChoices(Walk walk, int start) {
        System.out.println("@fails " + walk.failure + "\n@choices " + start);
        for (List<Choice> step : walk.steps) {
            StringJoiner line = new StringJoiner(" ", "@choices ", "\n").setEmptyValue("");
            step.forEach(each -> line.add(each.place + "," + each.index + "," + String.join(",", each.words)));
            System.out.print(line);
        }
    }

    /** TLC evaluates each action as a formula on the two states. That names the step, and confirms it. */
    private String actionBetween(TLCState from, TLCState to) {
        boolean hasThrown = false;
        for (Action action : tlc.spec.getActions()) {
            try {
                if (tlc.spec.isValid(action, from, to)) return action.getLocation();
            } catch (RuntimeException inAnotherBranch) {
                hasThrown = true;
            }
        }
        if (!hasThrown) throw new IllegalStateException("TLC does not find a step of the walk");
        return "<Next>";
    }

    private static void say(int code, int severity, String text) {
        System.out.printf("@!@!@STARTMSG %d:%d @!@!@%n%s%n@!@!@ENDMSG %d @!@!@%n", code, severity, text, code);
    }
}
