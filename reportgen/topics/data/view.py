"""What the section on data says and draws."""

from reportgen.views.view import View


class DataView(View):
    pass
