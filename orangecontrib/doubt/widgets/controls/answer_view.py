"""The top of What If's main area, which says what the model makes of the edited case."""

from AnyQt.QtCore import Qt
from AnyQt.QtGui import QColor
from AnyQt.QtWidgets import QVBoxLayout, QWidget

from ...core.explain.chance import chance_words
from ...presenters.analysis.analysis import Analysis, ModelRun
from ...presenters.what_if.case_words import answer_words, number_range
from ...presenters.what_if.simulator import Answer
from .answer_bar import AnswerBar
from .fields import add_widgets, plain_label, tooltip


class AnswerView(QWidget):
    """A headline, a bar of probabilities, the explanation of the verdict, and the chance of a flip.

    Its height does not follow its texts, or the sliders below would jump under the mouse.
    """

    def __init__(self) -> None:
        super().__init__()
        self.headline, self.bar = plain_label(), AnswerBar()
        self.explanation, self.chance = plain_label(), plain_label(" ")
        font = self.headline.font()
        font.setBold(True)
        font.setPointSizeF(font.pointSizeF() * 1.3)
        self.headline.setFont(font)
        self.explanation.setFixedHeight(3 * self.fontMetrics().lineSpacing())
        self.explanation.setAlignment(Qt.AlignTop)
        QVBoxLayout(self, spacing=6).setContentsMargins(0, 0, 0, 0)
        add_widgets(self, self.headline, self.bar, self.explanation, self.chance)

    def show_message(self, text: str) -> None:
        """Show only this text, which says why there is no case."""
        self.headline.clear()
        self.bar.show_probabilities((), (), ())
        self.explanation.setText(text)
        self.chance.clear()

    def show_answer(
        self, title: str, analysis: Analysis, run: ModelRun, answer: Answer, colors: list[QColor]
    ) -> None:
        """Show the prediction for the case that `title` names. Its chance of a flip comes later."""
        self.headline.setText(f"{title} · {answer_words(analysis, run, answer)}")
        if answer.number is None:
            self.bar.show_probabilities(analysis.class_names, colors, answer.probabilities)
        else:
            self.bar.show_number(colors, answer.number, analysis.cutoffs, number_range(run))
        text = answer.explanation
        if answer.probabilities[answer.label] < answer.probabilities.max():
            text += "\nThis model does not always answer with its likeliest class."
        self.explanation.setText(text)
        self.explanation.setToolTip(tooltip(text))
        self.chance.setText(" ")  # The space keeps the line's height.

    def show_chance(self, chance: float) -> None:
        self.chance.setText(
            f"Chance of another class if its numbers were measured again: {chance_words(chance)}."
        )
