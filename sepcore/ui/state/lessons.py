"""These are the lessons. tests/ui/state/test_lessons.py checks each answer against its steps' scores."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Step:
    label: str
    setup: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Lesson:
    """A lesson's steps set the controls on an example or a live scene. Its `equation` is LaTeX."""

    title: str
    text: str
    equation: str
    question: str
    answer: str
    steps: tuple[Step, ...]


def _step(label: str, **setup: Any) -> Step:
    return Step(label, setup)


_PAPER = {"model": "linear-vq", "published": True}
_PHASE = {"model": "oracle", "filter": "anisotropic"}
_NO_TRUTH = {"model": "neural", "hide_truth": True}
_LIVE = {"origin": "live", "scene": "two-voices"}
_CONVERSATION = {"example": "conversation", "people": 3}

LESSONS = (
    Lesson(
        title="Masks",
        text="A spectrogram cuts sound into bins, each a moment of one frequency. To separate is to share "
        "out each bin X of the mixture. A model first guesses each source's power v there. A binary mask "
        "then gives the whole bin to the loudest source, while a continuous mask gives each source its "
        "share.",
        equation=r"\hat S_1 = \frac{v_1}{v_1 + v_2}\, X",
        question="Which mask lets less of the other voice through, and which adds fewer artefacts?",
        answer="The binary mask leaks less: its SIR is higher. But switching bins on and off adds "
        "artefacts, so the continuous mask has the higher SAR, and the higher SDR overall.",
        steps=(
            _step("Binary", **_PAPER, filter="binary", show="mask"),
            _step("Continuous", **_PAPER, show="mask"),
        ),
    ),
    Lesson(
        title="Codebooks",
        text="How can a model guess the powers from one microphone? It has met the speakers before. "
        "Training sorts minutes of each voice into K typical spectra, the codewords. For each frame x of "
        "the mixture, the model tries every pair of codewords, one from each speaker, and keeps the pair "
        "that fits best.",
        equation=r"(i, j) = \arg\min_{i,\,j}\ \lVert x - a_i - b_j \rVert^2",
        question="Ten times the codewords means a hundred times the pairs. What does that buy?",
        answer="A clear gain. Yet the larger codebook is still far below the ceiling, since no list of "
        "spectra holds everything that a voice can do. Open “Inside the model” to see and hear codewords.",
        steps=(_step("50 codewords", **_PAPER, size=50), _step("500 codewords", **_PAPER, size=500)),
    ),
    Lesson(
        title="Sum against max",
        text="Sound waves add, but their magnitudes do not quite, because that depends on phase. So a "
        "model must approximate. Linear-VQ takes the mixture's magnitude to be the sum of the sources'. "
        "Max-VQ works with logarithms, and takes the louder source to hide the other completely.",
        equation=r"\begin{aligned} |X| &\approx |S_1| + |S_2| \\ \ln|X| &\approx \max_j\, \ln|S_j| "
        r"\end{aligned}",
        question="Which approximation separates these two voices better?",
        answer="The sum does, here. Under the maximum, a quiet source's codeword hardly changes the fit, "
        "so the model cannot tell what that source is doing. Other pairs of voices can come out closer.",
        steps=(_step("Maximum", model="max-vq", published=True), _step("Sum", **_PAPER)),
    ),
    Lesson(
        title="Level and noise",
        text="Codewords are learnt at one level, in silence, and the published method expects every "
        "mixture to match. No real recording does. The remedy is to fit a gain g for each source and a "
        "steady noise floor n to the mixture, before searching for codewords.",
        equation=r"|X| \approx g_1\, a_i + g_2\, b_j + n",
        question="What do a quiet recording and some hiss do to the published method?",
        answer="Either one costs it most of its score, though the voices themselves are the same. "
        "With the level and the noise fitted, the model does better with both faults than it did with "
        "either.",
        steps=(
            _step("Clean", **_PAPER),
            _step("30 dB quieter", **_PAPER, level_db=-30),
            _step("With hiss", **_PAPER, snr_db=10),
            _step("Both, but fitted", model="linear-vq", level_db=-30, snr_db=10),
        ),
    ),
    Lesson(
        title="Why phase matters",
        text="Each bin is a complex number, with a magnitude and a phase. A mask changes only the "
        "magnitude, so every source inherits the mixture's phase, which is wrong wherever sources overlap. "
        "The anisotropic model gives each source its own. These steps read the true powers, so that only "
        "phase is in question. You see and hear each stem's error, which should be faint.",
        equation=r"X = |S_1|\, e^{i\varphi_1} + |S_2|\, e^{i\varphi_2}",
        question="If the powers are perfect, is there anything left to gain? And if they are not?",
        answer="With true powers, modelling phase beats the continuous mask by more than 1.5 dB. With "
        "powers that are 10 dB off, that gain is all but gone: compare “the same powers with the "
        "continuous mask” in the scores.",
        steps=(
            _step("The mixture's phase", model="oracle", show="error"),
            _step("Their own phases", **_PHASE, show="error"),
            _step("With wrong powers", **_PHASE, show="error", power_error_db=10),
        ),
    ),
    Lesson(
        title="κ and τ",
        text="A steady tone of frequency ν turns its phase by a known angle in each hop of l samples. τ "
        "says how strongly a source's favoured phase μ must follow that rule. κ says how tightly its "
        "actual phase φ keeps to μ. These steps read the true powers; watch the ellipses under “Inside the "
        "model”.",
        equation=r"\begin{aligned} p(\varphi_t) &\propto e^{\kappa \cos(\varphi_t - \mu_t)} \\ "
        r"p(\mu_t) &\propto e^{\tau \cos(\mu_t - \mu_{t-1} - 2\pi l \nu)} \end{aligned}",
        question="What happens when κ is zero? And when τ is?",
        answer="At κ = 0 no phase is favoured, and the result is exactly the continuous mask's. At τ = 0 "
        "the model is sure of phases that follow no tone, which is worse than the mask. It takes both to "
        "beat it.",
        steps=(
            _step("κ = 0", **_PHASE, kappa=0, tau=0.5),
            _step("τ = 0", **_PHASE, kappa=5, tau=0),
            _step("κ = 5, τ = 0.5", **_PHASE, kappa=5, tau=0.5),
        ),
    ),
    Lesson(
        title="Phase without the true sources",
        text="On your own recording nobody knows the true powers. But a network that is given the mixture "
        "can guess each source's value E in a bin: its angle is a favoured phase, and its length, against "
        "the source's power v, a confidence c. κ is the same dial as in the last lesson: how tightly a "
        "phase keeps to μ. Only μ now comes from the network, so κ is how far you trust it, and τ how far "
        "you trust a steady tone instead. These steps hide the true sources, so judge by ear: pin one "
        "under “Compare”, and play another.",
        equation=r"\mu = \angle E \qquad c = \frac{|E|}{\sqrt{v}}",
        question="Does a guessed phase beat the mixture's? And is a steady tone a better guess?",
        answer="The last step shows the true scores of κ = 5: the network's phases beat “the same powers "
        "with the continuous mask”, which is what κ = 0 gives. The network knows these two voices, so it "
        "gains about as much as the true powers did, though the estimated scores are too rough to tell. On "
        "strangers it gains less. Forcing steady tones with τ = 10 loses: speech is not that steady. Close "
        "the lesson, and try κ and τ on a recording of your own.",
        steps=(
            _step("κ = 0", **_NO_TRUTH, kappa=0, tau=0),
            _step("κ = 5", **_NO_TRUTH, kappa=5, tau=0),
            _step("κ = 5, τ = 10", **_NO_TRUTH, kappa=5, tau=10),
            _step("κ = 5, with the true scores", model="neural", kappa=5, tau=0),
        ),
    ),
    Lesson(
        title="Who speaks when",
        text="People mostly take turns. So the lab first finds who speaks when, which is called diarisation. "
        "It describes the voice at each moment t by a list of numbers, its embedding e, and gives the "
        "moment to the person whose average c is most like it. Only where turns overlap is there "
        "anything to pull apart. The clear turns can even train a codebook for each person.",
        equation=r"\mathrm{who}(t) = \arg\max_p\ \cos(e_t,\, c_p)",
        question="The same three voices, all at once or in turns: which is easier? What if the lab is told "
        "that there are two?",
        answer="Turns are far easier: where one person speaks, the sound is simply theirs. Codebooks trained "
        "on these few seconds do worse than the network. Told that there are two, the lab has to put two "
        "people in one stem. That stem is scored against both together, so its score hides the fault.",
        steps=(
            _step("All at once", example="three-voices", model="neural"),
            _step("In turns", **_CONVERSATION),
            _step("Their own codebooks", **_CONVERSATION, model="linear-vq"),
            _step("Told there are two", **_CONVERSATION | {"people": 2}),
        ),
    ),
    Lesson(
        title="Live",
        text="A live separator cannot read ahead. It waits until it has a step of new sound and a little "
        "more to look ahead at, and only then separates that step. So its stems lag by the two together, and "
        "by the time that the work takes. Press Start, and change steps as it runs. The scores follow the "
        "last few seconds, and the clock says how far behind the stems are.",
        equation=r"\text{delay} = \text{step} + \text{lookahead}",
        question="Which model answers sooner, and which separates better?",
        answer="Linear-VQ answers about a tenth of a second sooner: it judges each frame nearly by itself. "
        "The network rereads the last 2.6 seconds for every step, so it takes longer steps, and it scores "
        "higher. Close the lesson, choose Live, and talk over one of these voices yourself.",
        steps=(_step("Linear-VQ", **_LIVE, model="linear-vq"), _step("Neural", **_LIVE, model="neural")),
    ),
)
