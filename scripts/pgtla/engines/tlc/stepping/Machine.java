import java.util.Arrays;

/** What translated code calls. Values and frames are those of pgtla's evaluator. One model runs at a time. */
public final class Machine {
    public static class Unit implements Code {
        @Override
        public Object eval(Object[] frame) {
            throw new IllegalStateException("this unit has only a static method");
        }
    }

    /** The value of a definition without parameters, which holds for one state or for one model. */
    static final class Kept {
        Object holdsFor;
        Object value;
    }

    /** A bound variable's way through its set, and what was collected on it. */
    private static final class Loop {
        FiniteSet domain;
        int passed;
        Object[] collected;
        int count;
    }

    static CompiledModel model;
    static Program program;
    /** For each access to a field in the spec, where in its record that field was the last time. */
    private static final byte[] PLACES = new byte[1 << 15];

    // Names.

    public static Object constant(int index) { return program.constants[index]; }
    public static Object[] outer(Object[] frame) { return (Object[]) frame[0]; }
    public static Object put(Object value, Object[] frame, int slot) { return frame[slot] = value; }
    public static Object deferred(Object[] frame, int unit) { return new Code.Deferred(program.unit(unit), frame); }
    public static Object closure(Object[] frame, int unit, int slots) { return new Code.Closure(program.unit(unit), slots, frame); }
    public static Object forced(Object held) { return held instanceof Code.Deferred ? ((Code.Deferred) held).value() : held; }
    public static Object evaluated(Object code, Object[] operands) { return ((Code) code).eval(operands); }

    public static Object called(Object closure, Object[] arguments) {
        Object[] frame = ((Code.Closure) closure).newFrame();
        System.arraycopy(arguments, 0, frame, 1, arguments.length);
        return ((Code.Closure) closure).run(frame);
    }

    public static Object kept(Object kept, boolean isOfState) {
        return ((Kept) kept).holdsFor == (isOfState ? model.now : model) ? ((Kept) kept).value : null;
    }

    public static Object keep(Object value, Object kept, boolean isOfState) {
        ((Kept) kept).holdsFor = isOfState ? model.now : model;
        return ((Kept) kept).value = value;
    }

    // Variables and choices.

    public static Object variable(int variable, boolean isPrimed) {
        Object value = (isPrimed ? model.next : model.now)[variable];
        return value != null ? value : fail("a variable is read before it has a value");
    }

    public static boolean becomes(Object value, int variable, boolean isPrimed) {
        Object[] state = isPrimed ? model.next : model.now;
        if (state[variable] != null) return Values.equal(state[variable], value);
        state[variable] = value;
        return true;
    }

    public static Object[] prime() {
        Object[] now = model.now;
        model.now = model.next;
        return now;
    }

    public static Object unprime(Object[] now, Object value) {
        model.now = now;
        return value;
    }

    public static boolean isAtNewFork() { return model.isAtNewFork(); }
    public static int fork(Object[] domains, Object offer, Object[] frame) { return model.fork((Offer) offer, domains, frame); }
    public static void outcome(int number) { model.outcomes.add(number); }

    // The operators that are used most. Operators.java has the others.

    public static Object fail(String why) { throw new Failure(why); }
    public static Object truth(boolean isTrue) { return isTrue ? Boolean.TRUE : Boolean.FALSE; }
    public static boolean isTrue(Object value) { return (Boolean) value; }
    public static boolean equal(Object a, Object b) { return Values.equal(a, b); }
    public static boolean less(Object a, Object b) { return (Long) a < (Long) b; }
    public static boolean greater(Object a, Object b) { return (Long) a > (Long) b; }
    public static boolean in(Object value, Object set) { return ((FiniteSet) set).contains(value); }
    public static Object plus(Object a, Object b) { return (Long) a + (Long) b; }
    public static Object minus(Object a, Object b) { return (Long) a - (Long) b; }
    public static Object interval(Object low, Object high) { return new FiniteSet((Long) low, (Long) high); }
    public static Object apply(Object function, Object key) { return Fn.apply(function, key); }
    public static Object domain(Object function) { return Fn.domain(function); }
    public static Object length(Object seq) { return (long) ((Seq) seq).size; }
    public static Object record(Object names, Object[] values) { return new Fn((Seq) names, Seq.of(values)); }

    public static boolean inDomain(Object key, Object function) { return Fn.indexOf(function, key) >= 0; }
    public static int indexOf(Object function, Object key) { return Fn.indexOf(function, key); }
    public static Object at(Object function, int index) { return Fn.values(function).get(index); }
    public static Object with(Object part, Object function, int index) { return part == at(function, index) ? function : Fn.with(function, index, part); }

    public static int indexOfField(Object record, String name, int access) {
        Object[] names = record instanceof Fn ? ((Fn) record).keys.items : null;
        int place = PLACES[access] & 0xFF;
        if (names != null && place < names.length && names[place] == name) return place;
        PLACES[access] = (byte) (place = Fn.indexOf(record, name));
        return place;
    }

    public static Object field(Object record, String name, int access) {
        int place = indexOfField(record, name, access);
        return place < 0 ? Fn.apply(record, name) : at(record, place);
    }

    // Bound variables.

    public static Object loop(Object domain) {
        Loop loop = new Loop();
        loop.domain = (FiniteSet) domain;
        return loop;
    }

    public static boolean advance(Object loop, Object[] frame, int slot) {
        Loop at = (Loop) loop;
        if (at.passed == at.domain.size) return false;
        frame[slot] = at.domain.get(at.passed++);
        return true;
    }

    public static void collect(Object value, Object loop) {
        Loop at = (Loop) loop;
        if (at.collected == null) at.collected = new Object[at.domain.size];
        if (at.count == at.collected.length) at.collected = Arrays.copyOf(at.collected, 2 * at.count);
        at.collected[at.count++] = value;
    }

    private static Seq collected(Object loop) {
        return ((Loop) loop).count == 0 ? Seq.EMPTY : Seq.of(((Loop) loop).collected, ((Loop) loop).count);
    }

    public static Object subset(Object loop) { return new FiniteSet(collected(loop)); }
    public static Object function(Object loop) { return Fn.of(((Loop) loop).domain, collected(loop)); }

    public static Object set(Object loop) {
        Loop at = (Loop) loop;
        return at.count == 0 ? FiniteSet.EMPTY : FiniteSet.of(at.count == at.collected.length ? at.collected : Arrays.copyOf(at.collected, at.count));
    }
}
