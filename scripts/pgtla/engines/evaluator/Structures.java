/** The expressions whose parts are not plain arguments: records, fields, EXCEPT, CASE and SelectSeq. */
final class Structures {
    static Code compile(Compiler compiler, String name, Seq parts, Compiler.Scope scope) {
        switch (name) {
            case "$RcdSelect":
                return new Field(compiler.compile(Compiler.part(parts, 0), scope), Compiler.part(parts, 1).get(1));
            case "$RcdConstructor": return record(compiler, parts, scope);
            case "$Except": return except(compiler, parts, scope);
            case "$Case": return cases(compiler, parts, scope);
            case "SelectSeq": return Selection.compile(compiler, parts, scope);
            default: return Operators.compile(name, compiler.compileAll(parts, scope));
        }
    }

    /** Records, EXCEPT and CASE are made of pairs. This is one side of the pair at `index`. */
    private static Seq side(Seq pairs, int index, int side) {
        return Compiler.part(Compiler.part(Compiler.part(pairs, index), 2), side);
    }

    /** record.name, which is first looked for where it was the last time. */
    private static final class Field implements Code {
        private final Code record;
        private final Object name;
        private int place;

        Field(Code record, Object name) {
            this.record = record;
            this.name = name;
        }

        @Override
        public Object eval(Object[] frame) {
            Object whole = record.eval(frame);
            Object[] names = whole instanceof Fn ? ((Fn) whole).keys.items : null;
            if (names != null && place < names.length && names[place] == name) return ((Fn) whole).values.get(place);
            place = Math.max(Fn.indexOf(whole, name), 0);
            return Fn.apply(whole, name);
        }
    }

    private static Code record(Compiler compiler, Seq pairs, Compiler.Scope scope) {
        Object[] names = new Object[pairs.size];
        for (int i = 0; i < pairs.size; i++) names[i] = side(pairs, i, 0).get(1);
        Seq keys = FiniteSet.of(names.clone()).members();
        Code[] fields = new Code[keys.size];
        for (int i = 0; i < pairs.size; i++) fields[keys.search(names[i])] = compiler.compile(side(pairs, i, 1), scope);
        return frame -> new Fn(keys, Seq.of(Operators.evalAll(fields, frame)));
    }

    private static Code except(Compiler compiler, Seq parts, Compiler.Scope scope) {
        Code result = compiler.compile(Compiler.part(parts, 0), scope);
        for (int i = 1; i < parts.size; i++) {
            Code before = result;
            Code[] path = compiler.compileAll(Compiler.part(side(parts, i, 0), 2), scope);
            int at = scope.bind(new Object());
            Code value = compiler.compileWithAt(side(parts, i, 1), scope, at);
            result = frame -> changed(before.eval(frame), path, 0, value, at, frame);
        }
        return result;
    }

    /** A path that leaves a function's domain changes nothing. */
    private static Object changed(Object old, Code[] path, int step, Code value, int at, Object[] frame) {
        if (step == path.length) {
            frame[at] = old;
            return value.eval(frame);
        }
        int index = Fn.indexOf(old, path[step].eval(frame));
        if (index < 0) return old;
        Object part = Fn.values(old).get(index);
        Object changedPart = changed(part, path, step + 1, value, at, frame);
        return changedPart == part ? old : Fn.with(old, index, changedPart);
    }

    private static Code cases(Compiler compiler, Seq pairs, Compiler.Scope scope) {
        Code[] guards = new Code[pairs.size];
        Code[] values = new Code[pairs.size];
        for (int i = 0; i < pairs.size; i++) {
            guards[i] = compiler.compile(side(pairs, i, 0), scope);
            values[i] = compiler.compile(side(pairs, i, 1), scope);
        }
        return frame -> {
            for (int i = 0; i < guards.length; i++) {
                if ((Boolean) guards[i].eval(frame)) return values[i].eval(frame);
            }
            throw new Failure("no guard of a CASE is true");
        };
    }
}
