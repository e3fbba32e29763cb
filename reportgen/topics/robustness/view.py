"""What the section on robustness says and draws."""

from reportgen.views.view import View


class RobustnessView(View):
    method = (
        "Predictions are taken again with small noise in the numeric features, and with features blanked "
        "where the model accepts gaps."
    )
