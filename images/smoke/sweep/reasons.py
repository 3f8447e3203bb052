"""Why an op has no case, and why a finding is no fault."""

import re

# Op classes, and why no case runs them.
_OPS = [
    (r"CDataMaker|DnnVersion|SetArchitecture|GpuDnnPoolDesc", "It computes no array."),
    (r"GpuCumsumOp|GPUAMultinomialWOReplacementFromUniform", "It is an old name of an op that has a case."),
    (r"GpuFlatten", "It is deprecated, and cannot be applied: its constructor sets none of its fields."),
    (r"GpuConv(|Grad|Transp)3D", "Its C has syntax errors, and Theano never takes it unasked."),
    (r"GpuCAReduceCPY", "Theano takes it only on OpenCL."),
    (r"GpuDnnDropoutOp|_DropoutDescriptor", "It is unfinished, and the patched releases refuse it."),
    (
        r"GpuDnnRNN\w+|_RNN\w+|GpuDnnTransformer\w+",
        "cuDNN does all of its arithmetic, the CPU has no such op, and the simulated card does not model it.",
    ),
    (
        r"Cu(I?R?FFT)Op|BatchedComplexDotOp|GpuSolve|GpuCusolverSolve|GpuCublasTriangularSolve|GpuCholesky",
        "It needs PyCUDA and scikit-cuda, which only a project brings.",
    ),
    (r"GpuMagma\w+|GpuConnectionistTemporalClassification", "It needs MAGMA or warp-ctc, which no cell has."),
]
# Releases, a finding's text, and why it stands. All but the last four are errors, which mislead nobody.
_FINDINGS = [
    (r"", r"\[empty .*\] raises ", "The card's op refuses an empty array."),
    (
        r"1\.",
        r"^(convolutions\.\w+ float16|layers\.(pooling|patches) float16|layers\.batch\w+ float16 cuDNN), "
        r".*\] (does not compile|raises (MethodNotDef|NotImplemented))",
        "The op has no C for float16.",
    ),
    (r"1\.", r"float16, (int_div|mod|round_half_\w+) \[any\]", "The op has no C for float16."),
    (r"1\.", r"between_contexts .* not one segment", "Only a contiguous array can move to another context."),
    (r"0\.8", r"round_half_to_even \[any\] does not compile", "The op has no C in this release."),
    (r"0\.", r"erfcinv \[any\] does not compile", "The op has no C in this backend."),
    (
        r"",
        r"(cuDNN, .* max, gradient \[(ties|infinities)"
        r"|float16 cuDNN, .* max, gradient \[distinct \(1, 2, 3, 1031)"
        r".* values differ",
        "Of equal maxima, cuDNN gives the gradient to one and the CPU to each. Models were trained so.",
    ),
    (
        r"0\.8",
        r"twice_differentiated float32, second \[ties",
        "This CPU counts one of equal maxima, and 0.9's all.",
    ),
    (
        r"",
        r"label out of range \[.*\] answers where",
        "The card gives such a label a loss of 0, and programs that pad their labels with -1 rely on it.",
    ),
    (
        r"1\.",
        r"^elementwise\.integers u?int64, .*\] output [34]: .* the CPU's is -?\d{16,}$",
        "Theano's maximum and minimum pass through a double, in the CPU's C too. They are exact up to 2**53.",
    ),
]


def for_op(name):
    # type: (str) -> str
    return next((reason for names, reason in _OPS if re.match("(?:%s)$" % names, name)), "")


def for_finding(finding, release):
    # type: (str, str) -> str
    known = (
        why for releases, text, why in _FINDINGS if re.match(releases, release) and re.search(text, finding)
    )
    return next(known, "")
