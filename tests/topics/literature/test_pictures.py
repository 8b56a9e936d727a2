import io
import re
from dataclasses import replace
from xml.etree import ElementTree

import docx
import numpy as np

from decidelang.core.result import Drawing
from decidelang.render.document import Figure
from decidelang.render.pictures import picture_of, picture_text
from decidelang.render.pictures.paint.figure import pages_of, painted
from decidelang.render.word import word
from tests.render.pictures.cases import picture_svg
from tests.support import ROOT, run

SIXTY = f'load "{ROOT}/tests/faults/forest_cut.csv"\n'


def test_the_forest_plot_has_every_study_with_its_counts():
    result = run(f"{SIXTY}pool")
    texts = [each.text for each in ElementTree.parse(io.StringIO(picture_svg(result))).findall(".//{*}text")]
    assert {f"S{n}" for n in range(1, 61)} <= set(texts)
    # Wilson's intervals of 45/50 and 70/80
    assert texts[texts.index("S1") :][:7] == ["S1", "45", "10", "5", "70", "0.90 (0.79 to 0.96)", "0.88 (0.78 to 0.93)"]
    assert len(re.findall(r"^S\d+ ", picture_text(result), re.MULTILINE)) == 60


def test_a_long_forest_plot_takes_several_pages():
    picture = picture_of(run(f"{SIXTY}pool by (tp > 39)"))
    first, second = (page.panels[0].rows for page in pages_of(picture))
    assert second[0].name.endswith("(continued)") and len(first) + len(second) == len(picture.panels[0].rows) + 1
    assert len(re.findall(rb"/Type /Page\b", painted(picture, "pdf"))) == 2


def test_a_word_file_does_not_shrink_a_long_forest_plot():
    document = docx.Document(io.BytesIO(word([Figure(picture_of(run(f"{SIXTY}pool")), 1)])))
    assert [round(shape.width.cm) for shape in document.inline_shapes] == [17, 17]
    assert document.paragraphs[-1].text.strip() == "Figure 1, continued."


def test_the_roc_picture_joins_a_studys_tests_and_keeps_its_curves_in_range():
    result = replace(run('load "data/ct_mri_studies.csv"; pool by test'), drawing=Drawing("roc"))
    series = {(one.name, one.role): one for one in picture_of(result).panels[0].series}
    assert np.isnan(series["", "link"].x).sum() == 8
    for test in ("CT", "MRI"):
        curve, studies, pooled = (series[test, role] for role in ("curve", "study", "pooled"))
        assert studies.x.min() <= curve.x.min() < curve.x.max() <= studies.x.max()
        assert np.isclose(np.interp(pooled.x, curve.x, curve.y), pooled.y).all()
    assert "summary curve" in picture_svg(result)
