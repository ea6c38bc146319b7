import java.util.*;
import tla2sany.semantic.OpDeclNode;
import tlc2.tool.Action;
import tlc2.tool.StateVec;
import tlc2.tool.TLCState;
import tlc2.tool.impl.Choice;
import tlc2.tool.impl.Stepper;
import tlc2.value.impl.*;

/** A model as TLC evaluates it. */
final class TlcModel implements Model {
    final Stepper spec;
    private final Outcomes outcomes = new Outcomes();
    private List<Object> initial;

    TlcModel(String module) {
        spec = new Stepper(module);
        spec.outcomes = outcomes::add;
        spec.wording = value -> {
            try {
                return Words.of(converted(value));
            } catch (ClassCastException ofMixedKinds) {
                return Words.of(value.toString());
            }
        };
    }

    @Override
    public List<Object> initialStates() {
        if (initial == null) {
            StateVec states = spec.getInitStates();
            initial = new AbstractList<>() {
                public int size() {
                    return states.size();
                }

                public Object get(int index) {
                    TLCState state = states.elementAt(index);
                    state.fingerPrint(); // This evaluates what is lazy.
                    state.deepNormalize();
                    return state;
                }
            };
        }
        return initial;
    }

    @Override
    public Object step(Object state, Choice.Chooser chooser) {
        return spec.step((TLCState) state, chooser);
    }

    @Override
    public List<Choice> made() {
        return spec.made;
    }

    @Override
    public String violated(Object previous, Object state) {
        String name = firstFalse(spec.getInvariants(), spec.getInvNames(), state, TLCState.Empty);
        return name != null ? name
                : previous == null ? firstFalse(spec.getImpliedInits(), spec.getImpliedInitNames(), state, TLCState.Empty)
                : firstFalse(spec.getImpliedActions(), spec.getImpliedActNames(), previous, state);
    }

    private String firstFalse(Action[] properties, String[] names, Object state, Object next) {
        for (int i = 0; i < properties.length; i++) {
            if (!spec.isValid(properties[i], (TLCState) state, (TLCState) next)) return names[i];
        }
        return null;
    }

    @Override
    public Object asRecord(Object state) {
        Object record = Seq.EMPTY;
        for (OpDeclNode variable : spec.getSpecProcessor().getVariablesNodes()) {
            Value value = (Value) ((TLCState) state).lookup(variable.getName());
            record = withEntry(record, variable.getName().toString().intern(), converted(value));
        }
        return record;
    }

    @Override
    public long shape(Object state, int depth) {
        return Shape.NONE;
    }

    @Override
    public String placeOfError() {
        return spec.thrownAt == null ? "an error" : spec.thrownAt.getLocation().toString();
    }

    @Override
    public long work() {
        return spec.evaluations;
    }

    @Override
    public Outcomes outcomes() {
        return outcomes;
    }

    /** As a value of pgtla's evaluator. A model value becomes a string that no spec can write. */
    static Object converted(Value value) {
        if (value instanceof IntValue) return (long) ((IntValue) value).val;
        if (value instanceof BoolValue) return ((BoolValue) value).val;
        if (value instanceof StringValue) return ((StringValue) value).val.toString().intern();
        if (value instanceof ModelValue) return ("\u0001" + value).intern();
        if (value instanceof Enumerable) {
            List<Object> members = new ArrayList<>();
            ValueEnumeration all = ((Enumerable) value).elements();
            for (Value each; (each = all.nextElement()) != null; ) members.add(converted(each));
            return FiniteSet.of(members.toArray());
        }
        if (!(value instanceof Applicable)) throw new ClassCastException(value + " is not finite");
        FcnRcdValue table = (FcnRcdValue) value.toFcnRcd();
        Value[] keys = table.getDomainAsValues();
        Object function = Seq.EMPTY;
        for (int i = 0; i < keys.length; i++) function = withEntry(function, converted(keys[i]), converted(table.values[i]));
        return function;
    }

    static Object withEntry(Object function, Object key, Object value) {
        return Fn.merge(function, Fn.of(new FiniteSet(Seq.single(key)), Seq.single(value)));
    }
}
