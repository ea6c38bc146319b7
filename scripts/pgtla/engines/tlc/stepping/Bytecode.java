import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.*;

/** Writes a subclass of Machine.Unit with one method. Its format is that of Java 5, which needs no stack maps. */
final class Bytecode {
    // The JVM's instructions.
    static final int ACONST_NULL = 1, ILOAD = 21, ALOAD = 25, AALOAD = 50, ISTORE = 54, ASTORE = 58, AASTORE = 83;
    static final int POP = 87, DUP = 89, IFEQ = 153, IFNE = 154, IFLT = 155, IF_ICMPNE = 160, GOTO = 167, IFNONNULL = 199;
    private static final int SIPUSH = 17, LDC_W = 19, ARETURN = 176, RETURN = 177, INVOKESPECIAL = 183, INVOKESTATIC = 184, ANEWARRAY = 189;
    // The tags of its constants, and its flags.
    private static final int UTF8 = 1, INTEGER = 3, CLASS = 7, STRING = 8, METHOD = 10, NAME_AND_TYPE = 12, PUBLIC = 1, STATIC = 8;

    private static final int DEEPEST_STACK = 128;
    private static final String PARENT = Machine.Unit.class.getName();
    private static final Map<String, String> HELPERS = new HashMap<>();

    static {
        for (Method each : Machine.class.getDeclaredMethods()) {
            HELPERS.put(each.getName(), MethodType.methodType(each.getReturnType(), each.getParameterTypes()).toMethodDescriptorString());
        }
    }

    /** Two bytes of the code that are filled in at the end: a place to jump to, or a number. */
    static final class Label {
        int value;
    }

    private final ByteArrayOutputStream pool = new ByteArrayOutputStream();
    private final Map<List<Object>, Integer> constants = new HashMap<>();
    private final ByteArrayOutputStream code = new ByteArrayOutputStream();
    private final Map<Integer, Label> blanks = new HashMap<>(); // by the place of their instruction
    private int locals;

    Bytecode(int parameters) {
        locals = parameters;
    }

    /** Of a method that takes a frame and so many values, and returns a value. */
    static String signature(int values) {
        return "([Ljava/lang/Object;" + "Ljava/lang/Object;".repeat(values) + ")Ljava/lang/Object;";
    }

    Bytecode op(int instruction) {
        code.write(instruction);
        return this;
    }

    Bytecode op(int instruction, int local) {
        return op(instruction).op(local);
    }

    /** Stores the top of the stack in a new local variable. */
    int stored(int instruction) {
        if (locals > 255) throw Failure.unsupported("so long a definition");
        op(instruction, locals);
        return locals++;
    }

    Bytecode push(int number) {
        return number == (short) number ? wide(SIPUSH, number) : wide(LDC_W, constant(INTEGER, number >>> 16, number));
    }

    Bytecode push(Label number) {
        return jump(SIPUSH, number);
    }

    Bytecode push(String text) {
        return wide(LDC_W, constant(STRING, constant(UTF8, text)));
    }

    Bytecode newArray() {
        return wide(ANEWARRAY, type("java/lang/Object"));
    }

    Bytecode jump(int instruction, Label target) {
        blanks.put(code.size(), target);
        return wide(instruction, 0);
    }

    Bytecode mark(Label here) {
        here.value = code.size();
        return this;
    }

    /** Calls a static method of Machine. */
    Bytecode help(String name) {
        return wide(INVOKESTATIC, method("Machine", name, HELPERS.get(name)));
    }

    /** Calls the static method of another such class. */
    Bytecode run(String unit, int values) {
        return wide(INVOKESTATIC, method(unit, "run", signature(values)));
    }

    /** Returns the top of the stack, and gives the class. The method is `eval` of an instance, or the static `run`. */
    byte[] finished(String name, boolean isStatic, int values) {
        byte[] body = op(ARETURN).code.toByteArray();
        if (body.length > Short.MAX_VALUE) throw Failure.unsupported("so long a definition");
        blanks.forEach((at, label) -> {
            int value = body[at] == SIPUSH ? label.value : label.value - at;
            body[at + 1] = (byte) (value >> 8);
            body[at + 2] = (byte) value;
        });
        code.reset();
        op(ALOAD, 0).wide(INVOKESPECIAL, method(PARENT, "<init>", "()V")).op(RETURN);
        ByteArrayOutputStream members = new ByteArrayOutputStream(), whole = new ByteArrayOutputStream();
        write(members, PUBLIC, type(name), type(PARENT), 0, 0, 2); // no interfaces, no fields, two methods
        writeMethod(members, PUBLIC, "<init>", "()V", code.toByteArray());
        writeMethod(members, isStatic ? PUBLIC | STATIC : PUBLIC, isStatic ? "run" : "eval", signature(values), body);
        write(whole, 0xCAFE, 0xBABE, 0, 49, constants.size() + 1, pool.toByteArray(), members.toByteArray(), 0);
        return whole.toByteArray();
    }

    private void writeMethod(ByteArrayOutputStream out, int flags, String name, String signature, byte[] body) {
        write(out, flags, constant(UTF8, name), constant(UTF8, signature), 1);
        write(out, constant(UTF8, "Code"), 0, body.length + 12, DEEPEST_STACK, locals, 0, body.length, body, 0, 0);
    }

    private Bytecode wide(int instruction, int operand) {
        return op(instruction).op(operand >> 8).op(operand);
    }

    private int type(String name) {
        return constant(CLASS, constant(UTF8, name));
    }

    private int method(String owner, String name, String signature) {
        return constant(METHOD, type(owner), constant(NAME_AND_TYPE, constant(UTF8, name), constant(UTF8, signature)));
    }

    private int constant(int tag, Object... parts) {
        return constants.computeIfAbsent(List.of(tag, List.of(parts)), unseen -> {
            pool.write(tag);
            write(pool, parts);
            return constants.size() + 1;
        });
    }

    /** A number takes two bytes. */
    private static void write(ByteArrayOutputStream bytes, Object... parts) {
        try (DataOutputStream out = new DataOutputStream(bytes)) {
            for (Object part : parts) {
                if (part instanceof Integer) out.writeShort((Integer) part);
                else if (part instanceof String) out.writeUTF((String) part);
                else out.write((byte[]) part);
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
