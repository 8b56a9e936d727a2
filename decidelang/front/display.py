"""What was shown, in the forms that Python and notebooks display."""

import base64
import io

from decidelang.core.errors import DecideError
from decidelang.core.result import Remark, Result
from decidelang.render.text import TextOutput

_SCREEN_DOTS = 96


def as_text(item: Result | Remark, digits: int) -> str:
    out = io.StringIO()
    TextOutput(out).show(item, digits)
    return out.getvalue()


def as_html(item: Result | Remark, digits: int) -> str:
    from decidelang.render.html import cell_html

    return cell_html(item, digits)


def display_data(item: Result | Remark, digits: int) -> dict[str, dict]:
    """Jupyter's `data` and `metadata`. A figure comes as PNG too, for notebooks that become Word or PDF files."""
    data = {"text/plain": as_text(item, digits)}
    if not (isinstance(item, Result) and item.drawn):
        return {"data": data | {"text/html": as_html(item, digits)}, "metadata": {}}
    from PIL import Image

    from decidelang.render.pictures import picture_of, picture_svg
    from decidelang.render.pictures.paint.figure import painted

    png = painted(picture_of(item), "png").data
    image = Image.open(io.BytesIO(png))
    data |= {"image/svg+xml": picture_svg(item), "image/png": base64.b64encode(png).decode()}
    return {
        "data": data,
        "metadata": {"image/png": {"width": round(image.width / image.info["dpi"][0] * _SCREEN_DOTS)}},
    }


def error_lines(error: DecideError) -> list[str]:
    out = io.StringIO()
    TextOutput(out).error(error)
    return out.getvalue().splitlines()
