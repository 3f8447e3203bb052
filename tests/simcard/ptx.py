"""Turns one kernel of a PTX module into C++: `void kernel(void **parameters)`, run once per thread."""

import re

from ptx_instructions import TYPES, Instruction, Unmodelled, identifier, split_operands

_COMMENTS = re.compile(
    r"//[^\n]*|/\*.*?\*/|^\s*\.(version|target|address_size|file|loc)\b[^\n]*", re.M | re.S
)
_FUNCTION = re.compile(
    r"[^;{]*?\.(?P<kind>entry|func)\s*(?P<results>\([^)]*\))?\s*(?P<name>[\w$]+)\s*(?P<parameters>\([^)]*\))?"
    r"[^;{]*(?P<next>[;{])"
)
_VARIABLE = re.compile(
    r"(?P<flags>(?:\.\w+\s+)*?)\.(?P<space>shared|local|param|global|const)\s+(?:\.align\s+\d+\s+)?"
    r"\.(?P<type>\w+)\s+(?P<name>[\w$]+)(?:\[(?P<count>\d*)\])?(?:\s*=\s*(?P<values>.*))?$",
    re.S,
)
_STATEMENT = re.compile(r"[{}]|[\w$]+:(?!:)|[^\s{};][^;]*;")
_BRACE = re.compile("[{}]")


def _declarations(ptx):
    """The module's variables and functions by name, each as its match and its body."""
    found, at, ptx = {}, 0, _COMMENTS.sub("", ptx).rstrip()
    while at < len(ptx):
        if head := _FUNCTION.match(ptx, at):
            at, depth = head.end(), int(head["next"] == "{")
            while depth:
                at = _BRACE.search(ptx, at).end()
                depth += 1 if ptx[at - 1] == "{" else -1
            if head["next"] == "{" or head["name"] not in found:
                found[head["name"]] = head, ptx[head.end() : at - 1]
        else:
            end = ptx.index(";", at)
            if variable := _VARIABLE.match(ptx[at:end].strip()):
                found[variable["name"]] = variable, ""
            at = end + 1
    return found


def _reached(name, declarations, found):
    """Adds to `found` what `name` uses, and then `name`."""
    if name not in found:
        found[name] = None
        for word in dict.fromkeys(re.findall(r"(?<![%.\w$])[A-Za-z_$][\w$]*", declarations[name][1])):
            if word in declarations:
                _reached(word, declarations, found)
        found[name] = found.pop(name)
    return found


class _Translation:
    def __init__(self):
        self.symbols = {}  # each name's address, as a C++ expression
        self.shared_size = 0

    def variable(self, match):
        name, space, count = match["name"], match["space"], int(match["count"] or 1)
        if match["type"] not in TYPES:
            raise Unmodelled(f"a variable of type {match['type']}")
        width = int(match["type"][1:])
        if space == "shared":
            self.symbols[name] = (
                "(u64)SHARED_LIMIT" if "extern" in match["flags"] else f"{self.shared_size}ul"
            )
            self.shared_size += 0 if "extern" in match["flags"] else (width // 8 * count + 15) // 16 * 16
            return ""
        self.symbols[name] = f"(u64){identifier(name)}"
        declaration = f"u{width} {identifier(name)}[{count}]"
        if space in ("local", "param"):
            return f"alignas(16) {declaration};"
        if not match["values"]:  # each kernel is a library of its own, so none could share it
            raise Unmodelled(f"the variable {name}, which has no initial value,")
        words = split_operands(match["values"].strip("{} \n"))
        values = ", ".join(f"(u{width}){Instruction.raw(word, self.symbols)}" for word in words)
        return f"alignas(16) static {declaration} = {{{values}}};"

    def statement(self, text, registers):
        if text.startswith(".reg"):
            for name, count in re.findall(r"([%\w$]+)(?:<(\d+)>)?", re.sub(r"^\.reg\s*\.\w+", "", text)):
                registers.update([f"{name}{n}" for n in range(int(count))] if count else [name])
            return ""
        if variable := _VARIABLE.match(text):
            return self.variable(variable)
        if text.startswith(".pragma"):
            return ""
        guard, opcode, operands = re.match(r"(?:@(\S+)\s+)?(\S+)\s*(.*)", text, re.S).groups()
        code = Instruction(opcode, split_operands(operands), self.symbols).translate()
        return f"if ({Instruction.raw(guard, self.symbols)}) {{ {code} }}" if guard else f"{{ {code} }}"

    def function(self, head, body):
        name = "kernel" if head["kind"] == "entry" else identifier(head["name"])
        if head["next"] == ";":  # the driver's own, such as the failure of an assertion
            ending = "sim_thread.trap();" if head["name"] == "__assertfail" else None
            if not ending:
                raise Unmodelled(f"the function {head['name']}")
            return f"static void {name}(void **) {{ {ending} }}"
        declared = (head["results"] or "") + (head["parameters"] or "")
        for index, parameter in enumerate(
            re.findall(r"\.[bsuf]\d+\s+(?:\.\w+\s+|\d+\s+)*([\w$]+)", declared)
        ):
            self.symbols[parameter] = f"(u64)parameters[{index}]"
        registers, lines = set(), []
        for token in _STATEMENT.findall(body):
            if token in "{}":
                lines.append(token)
            elif token.endswith(":"):
                lines.append(f"{identifier(token[:-1])}:;")
            else:
                lines.append(self.statement(token[:-1].strip(), registers))
        variables = ", ".join(["carry", *map(identifier, sorted(registers))])
        linkage = 'extern "C"' if name == "kernel" else "static"
        return "\n".join([f"{linkage} void {name}(void **parameters) {{", f"u64 {variables};", *lines, "}"])


def to_cpp(ptx, kernel):
    """The source of a library with the kernel and all that it uses. Raises Unmodelled."""
    declarations, translation, parts = _declarations(ptx), _Translation(), ['#include "kernel.h"']
    for name in _reached(kernel, declarations, {}):
        match, body = declarations[name]
        parts.append(
            translation.function(match, body) if match.re is _FUNCTION else translation.variable(match)
        )
    return "\n".join(parts)
