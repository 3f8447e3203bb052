"""Turns one PTX instruction into C++. An unknown instruction or modifier is Unmodelled."""

import re

TYPES = {"pred": "bool", "f16": "f16", "f32": "f32", "f64": "f64"}
for width in (8, 16, 32, 64):
    TYPES |= {f"b{width}": f"u{width}", f"u{width}": f"u{width}", f"s{width}": f"s{width}"}

_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "and": "&", "or": "|", "xor": "^"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_COMPARISONS |= {"lo": "<", "ls": "<=", "hi": ">", "hs": ">="}
_FUNCTIONS = {"ex2": "exp2", "lg2": "log2", "sqrt": "sqrt", "sin": "sin", "cos": "cos", "tanh": "tanh"}
_TO_WHOLE = {"rzi": "trunc", "rni": "nearbyint", "rmi": "floor", "rpi": "ceil"}
_DIRECTED = {"rm": 0x400, "rp": 0x800, "rz": 0xC00}  # as fesetround takes them
# What changes nothing here: caches, memory order and scopes, and approximations, which are computed exactly.
_IGNORED = {"global", "local", "param", "const", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt", "volatile"}
_IGNORED |= {"relaxed", "cta", "gl", "gpu", "sys", "uni", "aligned", "rn", "approx", "full", "ftz"}
_SPECIAL_REGISTERS = {
    "WARP_SZ": "32ul",
    "%laneid": "sim_thread.lane",
    "%lanemask_eq": "(1ul << sim_thread.lane)",
    "%lanemask_lt": "((1ul << sim_thread.lane) - 1)",
    "%lanemask_le": "((2ul << sim_thread.lane) - 1)",
    "%lanemask_gt": "(~1ul << sim_thread.lane)",
    "%lanemask_ge": "(~0ul << sim_thread.lane)",
}


class Unmodelled(Exception):
    """Its message completes the sentence "... is not modelled"."""


def identifier(name):
    return "p_" + re.sub(r"\W", "_", name)


def split_operands(text):
    return [part.strip() for part in re.findall(r"\{[^}]*\}|\([^)]*\)|[^,\s][^,]*", text)]


_HANDLERS = {}


def _translates(*opcodes):
    def register(method):
        _HANDLERS.update(dict.fromkeys(opcodes, method))
        return method

    return register


class Instruction:
    """A handler takes the modifiers that it honours. One that is left over is Unmodelled."""

    def __init__(self, opcode, operands, symbols):
        self.opcode, self.operands, self.symbols = opcode, operands, symbols
        self.op, *modifiers = opcode.split(".")
        self.types = [modifier for modifier in modifiers if modifier in TYPES]
        self.modifiers = [m for m in modifiers if m not in TYPES and m not in _IGNORED]
        self.type = self.types[-1] if self.types else ""
        self.is_float = self.type.startswith("f")

    def translate(self):
        try:
            code = _HANDLERS[self.op](self)
        except KeyError:  # an unknown opcode, type or kind of comparison
            code = None
        if code is None or self.modifiers:
            raise Unmodelled(f"the instruction {self.opcode}")
        return code

    def take(self, *wanted):
        found = next((modifier for modifier in self.modifiers if modifier in wanted), None)
        if found:
            self.modifiers.remove(found)
        return found

    @staticmethod
    def raw(word, symbols):
        """An operand's 64 bits."""
        if found := re.fullmatch(r"%(n?tid|n?ctaid)\.([xyz])", word):
            return f"sim_thread.{found[1]}[{'xyz'.index(found[2])}]"
        if re.fullmatch(r"0[fFdD][0-9a-fA-F]{8,16}", word):
            return f"0x{word[2:]}ul"
        if re.fullmatch(r"-?(0x[0-9a-fA-F]+|\d+)U?", word):
            return f"(u64)({word.rstrip('U')}ul)"
        if word.startswith("!"):
            return f"!{identifier(word[1:])}"
        return _SPECIAL_REGISTERS.get(word) or symbols.get(word) or identifier(word)

    def value(self, word, kind=None):
        """An operand, given by its place or its text, as a value of a type."""
        word = self.operands[word] if isinstance(word, int) else word
        return f"as<{TYPES[kind or self.type]}>({self.raw(word, self.symbols)})"

    def assign(self, value, kind=None, to=None):
        kind, to = kind or self.type, to or self.operands[0]
        if kind.startswith("f"):
            if mode := self.take(*_DIRECTED):
                value = f"rounded({_DIRECTED[mode]}, [=] {{ return ({TYPES[kind]})({value}); }})"
            if self.take("sat"):
                value = f"saturate(({TYPES[kind]})({value}))"
        return "" if to == "_" else f"{identifier(to)} = bits(({TYPES[kind]})({value}));"

    def builtin(self, name, *places):
        suffix = "" if self.type == "f64" else "f"
        return f"__builtin_{name}{suffix}({', '.join(map(self.value, places))})"

    def address(self, word):
        base, _, offset = word.strip("[]").replace(" ", "").partition("+")
        place = f"{self.raw(base, self.symbols)} + ({offset or 0})"
        return f"(sim_thread.shared + (u32)({place}))" if self.take("shared") else f"({place})"

    # Control

    @_translates("ret", "exit")
    def _return(self):
        return "return;"

    @_translates("bra")
    def _branch(self):
        return f"goto {identifier(self.operands[0])};"

    @_translates("trap")
    def _trap(self):
        return "sim_thread.trap();"

    @_translates("call")
    def _call(self):
        function = next(word for word in self.operands if not word.startswith("("))
        words = [word for group in self.operands if group != function for word in split_operands(group[1:-1])]
        addresses = "".join(f"(void *){self.raw(word, self.symbols)}, " for word in words)
        return f"void *passed[] = {{{addresses}0}}; {identifier(function)}(passed);"

    # Threads together

    @_translates("membar", "fence")
    def _fence(self):
        self.take("sc", "acq_rel")
        return ""

    @_translates("bar", "barrier")
    def _barrier(self):
        if not self.take("sync"):
            return None
        if self.take("warp"):
            return f"sim_thread.sync_warp({self.value(0, 'b32')}, 0);"
        return "sim_thread.sync_block();" if self.operands == ["0"] else None

    def _mask(self):
        return self.value(-1, "b32") if self.take("sync") else "0"

    @_translates("shfl")
    def _shuffle(self):
        mode, (result, _, in_range) = self.take("up", "down", "bfly", "idx"), self.operands[0].partition("|")
        arguments = ", ".join([mode.upper(), *map(self.value, (1, 2, 3)), self._mask()])
        flag = self.assign("got >> 32", "pred", in_range) if in_range else ""
        return f"u64 got = shuffle({arguments}); {self.assign('got', to=result)} {flag}"

    @_translates("vote")
    def _vote(self):
        outcomes = {"ballot": "yes", "any": "yes != 0", "all": "yes == got >> 32"}
        outcome = self.assign(outcomes[self.take(*outcomes)])
        return f"u64 got = vote({self.value(1, 'pred')}, {self._mask()}); u32 yes = got; {outcome}"

    @_translates("atom", "red")
    def _atomic(self):
        result, place, *rest = self.operands if self.op == "atom" else ["_", *self.operands]
        b, c = self.value(rest[0]), self.value(rest[-1])
        new = {name: f"old {sign} {b}" for name, sign in _OPERATORS.items()}
        new |= {
            "exch": b,
            "cas": f"old == {b} ? {c} : old",
            "min": f"least(old, {b})",
            "max": f"greatest(old, {b})",
        }
        self.take("noftz")
        cell = f"auto *cell = ({TYPES[self.type]} *){self.address(place)}; auto old = *cell;"
        return f"{cell} *cell = {new[self.take(*new)]}; {self.assign('old', to=result)}"

    # Moving data

    def _cells(self, place):
        self.take("v2", "v4")
        return f"auto *cells = (volatile {TYPES[self.type]} *){self.address(place)};"

    @_translates("ld", "ldu")
    def _load(self):
        words = split_operands(self.operands[0].strip("{}"))
        return self._cells(self.operands[1]) + "".join(
            self.assign(f"cells[{i}]", to=w) for i, w in enumerate(words)
        )

    @_translates("st")
    def _store(self):
        words = split_operands(self.operands[1].strip("{}"))
        return self._cells(self.operands[0]) + "".join(
            f"cells[{i}] = {self.value(w)};" for i, w in enumerate(words)
        )

    @_translates("mov")
    def _move(self):
        packed = next((word for word in self.operands if word.startswith("{")), None)
        if not packed:
            return self.assign(self.value(1))
        words = split_operands(packed.strip("{}"))
        width = int(self.type[1:]) // len(words)
        if packed == self.operands[0]:
            parts = (self.assign(f"whole >> {i * width}", f"b{width}", word) for i, word in enumerate(words))
            return f"u64 whole = {self.value(1)}; {''.join(parts)}"
        return self.assign(
            " | ".join(f"(u64){self.value(w, f'b{width}')} << {i * width}" for i, w in enumerate(words))
        )

    @_translates("cvta")
    def _convert_address(self):
        sign = "-" if self.take("to") else "+"
        return self.assign(self.value(1) + (f" {sign} (u64)sim_thread.shared" if self.take("shared") else ""))

    @_translates("cvt")
    def _convert(self):
        if len(self.types) != 2:
            return None
        mode = self.take(*_TO_WHOLE)
        value = self.builtin(_TO_WHOLE[mode], 1) if mode else self.value(1)
        if self.is_float and not self.types[0].startswith("f"):
            value = f"clamped<{TYPES[self.types[0]]}>({value})"
        return self.assign(value, self.types[0])

    @_translates("selp")
    def _select(self):
        return self.assign(f"{self.value(3, 'pred')} ? {self.value(1)} : {self.value(2)}")

    # Arithmetic

    @_translates("add", "sub", "and", "or", "xor")
    def _binary(self):
        if "cc" in self.modifiers:
            return self._with_carry()
        return self.assign(f"{self.value(1)} {_OPERATORS[self.op]} {self.value(2)}")

    def _product(self):
        """An integer product, and its type."""
        part = self.take("lo", "hi", "wide")
        whole = f"({'s128' if self.type.startswith('s') else 'u128'}){self.value(1)} * {self.value(2)}"
        kind = f"{self.type[0]}{2 * int(self.type[1:])}" if part == "wide" else self.type
        return f"({TYPES[kind]})({whole}{f' >> {self.type[1:]}' if part == 'hi' else ''})", kind

    @_translates("mul")
    def _multiply(self):
        return self._binary() if self.is_float else self.assign(*self._product())

    @_translates("mad", "fma")
    def _multiply_and_add(self):
        if self.is_float:
            return self.assign(self.builtin("fma", 1, 2, 3))
        if "cc" in self.modifiers:
            return self._with_carry()
        product, kind = self._product()
        return self.assign(f"{product} + {self.value(3, kind)}", kind)

    @_translates("addc", "subc", "madc")
    def _with_carry(self):
        unsigned, sign = f"u{self.type[1:]}", "-" if self.op.startswith("sub") else "+"
        first = self._product()[0] if self.op.startswith("mad") else self.value(1)
        carried = f" {sign} carry" if self.op.endswith("c") else ""
        keep = f"carry = sum >> {self.type[1:]} & 1;" if self.take("cc") else ""
        total = f"(u128)({unsigned}){first} {sign} {self.value(-1, unsigned)}{carried}"
        return f"u128 sum = {total}; {keep} {self.assign('sum')}"

    @_translates("div", "rem")
    def _divide(self):
        a, b = self.value(1), self.value(2)
        if self.is_float:
            return self.assign(f"{a} / {b}")
        # A card does not fault on a divisor of 0, or on the least integer over -1.
        by_minus_one = (
            f"{b} == -1 ? {'-' + a if self.op == 'div' else 0} : " if self.type.startswith("s") else ""
        )
        return self.assign(f"{b} == 0 ? -1 : {by_minus_one}{a} {'/' if self.op == 'div' else '%'} {b}")

    @_translates("min", "max")
    def _extreme(self):
        return self.assign(f"{'least' if self.op == 'min' else 'greatest'}({self.value(1)}, {self.value(2)})")

    @_translates(*_FUNCTIONS)
    def _function(self):
        return self.assign(self.builtin(_FUNCTIONS[self.op], 1))

    @_translates("neg", "not", "abs", "rcp", "rsqrt")
    def _unary(self):
        a = self.value(1)
        forms = {
            "neg": f"-{a}",
            "not": f"!{a}" if self.type == "pred" else f"~{a}",
            "abs": self.builtin("fabs", 1) if self.is_float else f"{a} < 0 ? -{a} : {a}",
            "rcp": f"1 / {a}",
            "rsqrt": f"1 / {self.builtin('sqrt', 1)}",
        }
        return self.assign(forms[self.op])

    @_translates("copysign")
    def _copy_sign(self):
        return self.assign(self.builtin("copysign", 2, 1))

    def _comparison(self):
        test, a, b = self.modifiers.pop(0), self.value(1), self.value(2)
        unordered = f"({a} != {a} || {b} != {b})"
        if test in ("nan", "num"):
            return unordered if test == "nan" else f"!{unordered}"
        plain = f"{a} {_COMPARISONS[test[:2]]} {b}"
        if not self.is_float:
            return plain
        return f"{unordered} || {plain}" if test.endswith("u") else f"!{unordered} && {plain}"

    @_translates("setp")
    def _compare(self):
        return None if "|" in self.operands[0] else self.assign(self._comparison(), "pred")

    @_translates("set")
    def _compare_to_number(self):
        true = 1 if self.types[0].startswith("f") else -1
        return self.assign(f"({self._comparison()}) ? {true} : 0", self.types[0])

    # Bits

    @_translates("shl", "shr")
    def _shift(self):
        sign = "<<" if self.op == "shl" else ">>"
        return self.assign(f"(s128){self.value(1)} {sign} least({self.value(2, 'u32')}, 64u)")

    @_translates("shf")
    def _funnel_shift(self):
        both = f"((u64){self.value(2)} << 32 | {self.value(1)})"
        count = (
            f"least({self.value(3)}, 32u)"
            if self.take("clamp", "wrap") == "clamp"
            else f"({self.value(3)} & 31)"
        )
        return self.assign(f"{both} << {count} >> 32" if self.take("l", "r") == "l" else f"{both} >> {count}")

    @_translates("bfe")
    def _extract(self):
        start, length = self.value(2, "u8"), self.value(3, "u8")
        top = f"({TYPES[self.type[0] + '64']})((u64)({self.value(1)} >> {start}) << (64 - {length}))"
        return self.assign(f"{length} ? {top} >> (64 - {length}) : 0")

    @_translates("bfi")
    def _insert(self):
        start = self.value(3, "u8")
        field = f"((((u128)1 << {self.value(4, 'u8')}) - 1) << {start})"
        return self.assign(f"({self.value(2)} & ~{field}) | ((u64){self.value(1)} << {start} & {field})")

    @_translates("popc")
    def _count_ones(self):
        return self.assign(f"__builtin_popcountl({self.value(1)})", "u32")

    @_translates("clz")
    def _count_leading_zeros(self):
        a, width = self.value(1), int(self.type[1:])
        return self.assign(f"{a} ? __builtin_clzl({a}) - {64 - width} : {width}", "u32")

    @_translates("prmt")
    def _permute(self):
        source = f"u64 source = (u64){self.value(2)} << 32 | {self.value(1)}; u32 picked = 0;"
        pick = f"u32 how = {self.value(3)} >> 4 * i; s8 byte = source >> 8 * (how & 7);"
        loop = (
            f"for (int i = 0; i < 4; i++) {{ {pick} picked |= (u8)(how & 8 ? byte >> 7 : byte) << 8 * i; }}"
        )
        return f"{source} {loop} {self.assign('picked')}"
