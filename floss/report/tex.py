"""Any text as LaTeX that pdflatex compiles with no package. It knows little but ASCII."""

import unicodedata

# Each character is followed by its spelling, in mathematics and then in text.
MATHS = r"""
    α \alpha  β \beta   γ \gamma  δ \delta  ε \varepsilon  ζ \zeta  η \eta    θ \theta  ι \iota
    κ \kappa  λ \lambda μ \mu     ν \nu     ξ \xi     π \pi     ρ \rho    σ \sigma  ς \varsigma
    τ \tau    υ \upsilon  φ \phi  χ \chi    ψ \psi    ω \omega  Γ \Gamma  Δ \Delta  Θ \Theta
    Λ \Lambda Ξ \Xi     Π \Pi     Σ \Sigma  Υ \Upsilon  Φ \Phi  Ψ \Psi    Ω \Omega  ℓ \ell
    ± \pm     − -       × \times  ÷ \div    · \cdot   ≤ \leq    ≥ \geq    ≠ \neq    ≈ \approx
    ∞ \infty  √ \surd   ∑ \sum    ∏ \prod   ∫ \int    ∂ \partial  ∇ \nabla  ∈ \in   ‖ \Vert
    → \to     ← \gets   ↑ \uparrow  ↓ \downarrow  ∆ \Delta  ° ^\circ  ¹ ^1  ² ^2  ³ ^3  ⁻ ^-
"""
TEXT = r"""
    & \&  % \%  $ \$  # \#  _ \_  { \{  } \}  [ {[}  “ ``  ” ''  ‘ `  ’ '  – --  — ---  ⁄ /
    \ \textbackslash{}  ~ \textasciitilde{}  ^ \textasciicircum{}  | \textbar{}
    < \textless{}       > \textgreater{}     € \texteuro{}         £ \pounds{}
    ß \ss{}  æ \ae{}  Æ \AE{}  œ \oe{}  Œ \OE{}  ø \o{}  Ø \O{}  ł \l{}  Ł \L{}  ı \i{}
    Α A  Β B  Ε E  Ζ Z  Η H  Ι I  Κ K  Μ M  Ν N  Ο O  Ρ P  Τ T  Χ X  ο o
"""
# The same for accents, each of which is shown on an a.
ACCENTED = r"""à \`  á \'  â \^  ã \~  ā \=  ă \u  ȧ \.  ä \"  å \r  ǎ \v  a̋ \H  a̧ \c"""


def _pairs(table: str) -> list[tuple[str, str]]:
    words = table.split()
    return list(zip(words[::2], words[1::2], strict=True))


SPELLINGS = {sign: f"${command}$" for sign, command in _pairs(MATHS)} | dict(_pairs(TEXT))
ACCENTS = {unicodedata.normalize("NFD", a)[1]: command for a, command in _pairs(ACCENTED)}


def spelt(text: str) -> str:
    """The text in ASCII. A character that LaTeX has nothing like is given as its Unicode number."""
    return "".join(map(_spelling, unicodedata.normalize("NFC", text)))


def _spelling(character: str) -> str:
    if character in SPELLINGS or " " <= character <= "~":
        return SPELLINGS.get(character, character)
    parts = unicodedata.normalize("NFKD", character)  # é is e and a mark, and ½ is 1⁄2
    if parts == character:
        return f"(U+{ord(character):04X})"
    text = _spelling(parts[0])
    for part in parts[1:]:
        if part in ACCENTS:
            text = f"{ACCENTS[part]}{{{text}}}"
        elif not unicodedata.combining(part):
            text += _spelling(part)
    return text
