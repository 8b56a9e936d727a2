"""What is measured, beside what, and against which goal."""

import csv
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
ONE_LINER = "base_rate .1; test A sens .7 spec .7; combine vote A B C; compare ttb"
HEART_CUES = "age sex cp trestbps chol fbs restecg thalach exang oldpeak slope ca thal"
FACE_CUES = "age female eye_open nose_width lip_height jaw_width face_length"


class Absent(Exception):
    """A peer or a data file is not on this machine."""


@dataclass
class Job:
    """`goal` is the most that our time may be, as a multiple of the other command's.

    `answers` picks from our last result the numbers that the peer prints on its last line.
    """

    script: str
    beside: str
    other: list[str]
    goal: float | None
    megabytes: float | None = None
    answers: Callable[[dict[str, Any]], list[float]] | None = None
    tolerance: float = 1e-6
    memory_goal: float | None = None
    options: tuple[str, ...] = ()


def ours(script: str, *options: str) -> list[str]:
    return [sys.executable, "-m", "decidelang", "--no-plugins", *options, "-e", script]


def _r(package: str, script: str, *arguments: object) -> list[str]:
    """The first R that has the package: on the PATH, or among those that RSCRIPTS lists."""
    for rscript in filter(None, [shutil.which("Rscript"), *os.environ.get("RSCRIPTS", "").split(os.pathsep)]):
        probe = [rscript, "-e", f'quit(status = !nzchar(system.file(package = "{package}")))']
        if shutil.which(rscript) and subprocess.run(probe, capture_output=True, check=False).returncode == 0:
            return [rscript, str(HERE / "peers" / script), *map(str, arguments)]
    raise Absent(f"no R with the package {package} was found")


def _pandas(path: Path) -> list[str]:
    return [sys.executable, "-c", f"import pandas; pandas.read_csv({str(path)!r})"]


def _column(name: str, **where: str) -> Callable[[dict[str, Any]], list[float]]:
    return lambda result: [row[name] for row in result["table"] if where.items() <= row.items()]


class Jobs:
    def __init__(self, data: Path, scratch: Path) -> None:
        self._data = data
        self._scratch = scratch

    def __iter__(self) -> Iterator[tuple[str, Callable[[], Job]]]:
        """Each job's name and maker. The maker's docstring is its label in the manual."""
        return ((name, getattr(self, name)) for name in vars(Jobs) if not name.startswith("_"))

    def _real(self, name: str) -> Path:
        if not (self._data / name).exists():
            raise Absent(f"{name} is not in {self._data}")
        return self._data / name

    def _simulated(self, kind: str, *sizes: int) -> Path:
        path = self._scratch / f"{kind}-{'-'.join(map(str, sizes))}.csv"
        if not path.exists():
            subprocess.run([sys.executable, HERE / "simulated.py", kind, *map(str, sizes), path], check=True)
        return path

    def _beside_example(self, script: str, goal: float | None, megabytes: float | None = None) -> Job:
        return Job(script, "the one-liner", ours(ONE_LINER), goal, megabytes)

    def _tenfold(self, script: Callable[[int], str], size: int) -> Job:
        return Job(script(10 * size), f"{size:,}", ours(script(size)), 11, memory_goal=11)

    def _roc(self, rows: int) -> str:
        return f'load "{self._simulated("markers", rows)}"; outcome ill; roc x1 x2'

    def _compare(self, rows: int) -> str:
        return f'load "{self._simulated("tests", rows)}"; outcome ill; test A B C D E; compare'

    def _evaluate(self, rows: int) -> str:
        return f'load "{self._simulated("tests", rows)}"; outcome ill; test A B C D; evaluate by (E == 1)'

    def _cut(self, rows: int) -> str:
        return f'load "{self._simulated("markers", rows)}"; outcome ill; test x1 cut best; combine any'

    def _formula(self, rows: int) -> str:
        return f'load "{self._simulated("predictors", rows)}"; outcome ill; formula logistic x1 to x10'

    def _risks(self, rows: int) -> str:
        risks = "derive p = 1 / (1 + exp(1.35 - x1)); derive q = 1 / (1 + exp(1.35 - x2))"
        return f'load "{self._simulated("markers", rows)}"; outcome ill; {risks}; calibrate p q; decision_curve p q'

    def _predict(self, rows: int) -> str:
        return f'{self._formula(1000)} as f; predict f on "{self._simulated("predictors", rows)}"'

    def _fit(self, judges: int, cases: int, question: str = "fit linear communal") -> str:
        path = self._simulated("judges", judges, cases)
        return f'load "{path}"; judges rating by judge of case; cues a b c d e; {question}'

    def _sweep(self, points: int) -> str:
        declared = f"base_rate .1; sweep s in seq(.5, .99, length.out = {points}); test A sens s spec s"
        return f"{declared}; test B C sens .7 spec .7; combine vote; compare ttb"

    def start_up(self) -> Job:
        """the one-liner in the README"""
        return Job(
            ONE_LINER, "importing numpy, lark, pluggy", [sys.executable, "-c", "import numpy, lark, pluggy"], 2.5
        )

    def one_line_example(self) -> Job:
        """the one-line example"""

        def predictive_values(result: dict[str, Any]) -> list[float]:
            return [result["table"][0]["ppv"], result["table"][0]["npv"]]

        return Job(ONE_LINER, "epiR, one 2x2 table", _r("epiR", "epir.R"), 1 / 6, answers=predictive_values)

    def cut_off_1000_refits(self) -> Job:
        """a cut-off with 1,000 refits, 1,000 rows"""
        path = self._simulated("markers", 1000)

        def share_positive(result: dict[str, Any]) -> list[float]:
            with path.open() as file:
                values = [float(row["x1"]) for row in csv.DictReader(file)]
            return [sum(value >= result["extra"]["cutoffs"][0]["cutoff"] for value in values) / len(values)]

        peer = _r("cutpointr", "cutpointr.R", path)
        return Job(f"set repeats 100; {self._cut(1000)}", "cutpointr, 1,000 runs", peer, 1 / 25, answers=share_positive)

    def roc_million_rows(self) -> Job:
        """`roc` of two markers with the paired test, a million rows"""

        def areas_and_p(result: dict[str, Any]) -> list[float]:
            return [*_column("auc")(result), result["table"][1]["p_value"]]

        peer = _r("pROC", "proc.R", self._simulated("markers", 10**6))
        return Job(self._roc(10**6), "pROC", peer, 1 / 6, answers=areas_and_p)

    def _beside_scikit_learn(self, rows: int) -> Job:
        def area_and_brier(result: dict[str, Any]) -> list[float]:
            return [result["table"][0]["auc"], result["table"][0]["brier"]]

        peer = [sys.executable, str(HERE / "peers" / "scikit_learn.py"), str(self._simulated("predictors", rows))]
        # The two draw different folds.
        return Job(self._formula(rows), "scikit-learn", peer, 1 / 2, 1000, area_and_brier, 5e-4)

    def formula_20000_rows(self) -> Job:
        """`formula logistic`, 10 × 10 folds, ten predictors, 20,000 rows"""
        return self._beside_scikit_learn(20_000)

    def formula_200000_rows(self) -> Job:
        """the same, 200,000 rows"""
        return self._beside_scikit_learn(200_000)

    def formula_million_rows(self) -> Job:
        """the same, a million rows"""
        return self._beside_scikit_learn(10**6)

    def imputation(self) -> Job:
        """`formula logistic`, 20 imputations and 10 × 10 folds, 3,000 rows"""
        path = self._simulated("gaps", 3000)

        def weights(result: dict[str, Any]) -> list[float]:
            return [row["weight"] for row in result["extra"]["weights"]]

        script, peer = f'load "{path}"; outcome ill; formula logistic x1 to x10', _r("mice", "mice.R", path)
        # The two draw different imputations.
        return Job(script, "mice and glm, with no folds", peer, 1 / 2, answers=weights, tolerance=0.04)

    def design_heart(self) -> Job:
        """`design` fitted on heart_train, scored on heart_test"""
        train, test = self._real("heart_train.csv"), self._real("heart_test.csv")
        script = f'load "{train}"; outcome diagnosis; test {HEART_CUES} cut best; validate "{test}"; design'
        peer = _r("FFTrees", "fftrees.R", train, test)
        # The two build different trees, so their accuracies need only agree within sampling error.
        return Job(script, "FFTrees", peer, 1 / 5, answers=_column("accuracy", rule="design"), tolerance=0.06)

    def judges_2513(self) -> Job:
        """`fit linear communal`, the faces panel of 2,513 judges"""
        script = (
            f'load "{self._real("faces_ratings.csv")}"; join "{self._real("faces_cases.csv")}" by case;'
            f'judges judgment by judge of case; cues {FACE_CUES}; set split "odd-even"; fit linear communal'
        )
        peer = _r("stats", "lm.R", self._data)
        return Job(script, "a loop over lm", peer, 1 / 20, 500, _column("cv_r", judge="average"))

    def decisions_1000(self) -> Job:
        """`fit linear ttb`, 1,000 yes/no judges of 100 cases"""
        path = self._simulated("decisions", 1000, 100)
        script = f'load "{path}"; judges rating by judge of case; cues a b c d e; fit linear ttb'
        peer, answers = _r("stats", "glm_judges.R", path), _column("hit_rate", judge="average", model="linear")
        return Job(script, "a loop over glm", peer, 1 / 20, 500, answers, 0.01)

    def agree_2513(self) -> Job:
        """`agree`, the faces panel"""
        script = f'load "{self._real("faces_ratings.csv")}"; judges judgment by judge of case; agree'
        peer = _r("lme4", "lmer.R", self._data)
        return Job(script, "lme4::lmer", peer, 1 / 10, 500, _column("estimate", measure="icc2"), 1e-4)

    def pool_14_studies(self) -> Job:
        """`pool`, the 14 AUDIT-C studies"""

        def both(result: dict[str, Any]) -> list[float]:
            return [*_column("sens")(result), *_column("spec")(result)]

        path = self._real("pool_auditc.csv")
        # glmer uses Laplace's approximation where we use quadrature.
        return Job(f'load "{path}"; pool', "lme4::glmer", _r("lme4", "glmer.R", path), 1 / 2, None, both, 2e-4)

    def pool_paired(self) -> Job:
        """`pool by`, CT against MRI: each test, and both comparisons"""

        def differences(result: dict[str, Any]) -> list[float]:
            return [row["logit_diff"] for row in result["extra"]["groups"]]

        path = self._real("pool_ct_mri.csv")
        peer = _r("lme4", "glmer_paired.R", path)
        return Job(f'load "{path}"; pool by Test', "lme4::glmer and anova", peer, 1 / 2, None, differences, 2e-3)

    def _battery(self, tests: int, figures: str) -> str:
        names = " ".join(f"T{n + 1}" for n in range(tests))
        return f'test {names} {figures}; correlate "{self._simulated("matrix", tests)}"'

    def positives_beside_r(self) -> Job:
        """`positives`, low scores on 30 correlated tests"""
        peer, script = _r("stats", "battery.R", self._simulated("matrix", 30)), self._battery(30, "spec .9")
        return Job(f"{script}; positives", "a million draws in R", peer, 1 / 2, None, _column("absent"), 2e-3)

    def select_10_tests(self) -> Job:
        """`select` among ten correlated tests, with a minority"""
        tests = f"{self._battery(10, 'validity .3 gap .5')}; test T1 validity .2 gap .1"
        return self._beside_example(f"base_rate .5; {tests}; select 20% worth 10000 minority 20%", 5)

    def latent_dentistry(self) -> Job:
        """`latent`, both models with intervals, the dentistry data"""
        path = self._real("latent_dentistry.csv")
        return self._beside_example(f'load "{path}" weights n; latent dentist1 to dentist5', None)

    def ten_million_rows(self) -> Job:
        """`compare` on five tests and ten million rows"""
        return Job(self._compare(10**7), "pandas.read_csv", _pandas(self._simulated("tests", 10**7)), 2, 2000)

    def decimal_columns(self) -> Job:
        """loading a million rows of ten decimals"""
        path = self._simulated("decimals", 10**6)
        return Job(f'load "{path}"', "pandas.read_csv", _pandas(path), 1.5)

    def million_ratings(self) -> Job:
        """`fit linear communal`, a million ratings"""
        if not (program := os.environ.get("DECIDELANG_0_1_0")):
            raise Absent("DECIDELANG_0_1_0 does not name that release's program")
        return Job(script := self._fit(10_000, 100), "release 0.1.0", [program, "-e", script], 1)

    def vote_of_20(self) -> Job:
        """a vote of 20 declared tests"""
        names = " ".join(f"T{n}" for n in range(20))
        return self._beside_example(
            f"base_rate .1; test {names} sens .7 spec .7; combine vote; compare ttb", None, 1000
        )

    def every_world(self) -> Job:
        """two rules in all 1,329,828 worlds"""
        return self._beside_example("simulate worlds; combine vote; compare ttb", 15, 1000)

    def every_rule_in_every_world(self) -> Job:
        """a bare `compare` in all those worlds"""
        two_rules = ours("simulate worlds; combine vote; compare ttb")
        return Job("simulate worlds; compare", "two rules", two_rules, 8, 1000)

    def plugins_in_every_world(self) -> Job:
        """the same with the bundled plugins"""
        script, modules = "simulate worlds; compare", sorted(HERE.parents[1].glob("plugins/*/decidelang_*.py"))
        return Job(script, "without them", ours(script), 2, options=tuple(f"--plugin={each}" for each in modules))

    def sweep_on_data(self) -> Job:
        """a sweep of 500 costs, three learned cut-offs, 100,000 rows"""

        def script(points: int) -> str:
            loaded = f'load "{self._simulated("predictors", 100_000)}"; outcome ill; test x1 x2 x3 cut best'
            return f"{loaded}; sweep k in 1:{points}; costs miss k false_alarm 10; compare ttb vote"

        return Job(script(500), "two points", ours(script(2)), 15, 1000)

    def sweep_10000_points(self) -> Job:
        """a sweep of 10,000 points"""
        return self._beside_example(self._sweep(10_000), 2)

    def design_12_tests(self) -> Job:
        """`design` of 12 declared tests"""
        tests = "; ".join(
            f"test T{n} sens {0.7 + 0.02 * n:.2f} spec {0.93 - 0.015 * n:.3f} cost {1 + n}" for n in range(12)
        )
        return self._beside_example(f"base_rate .1; {tests}; costs miss 1000 false_alarm 200; design", 3)

    def design_targets_6_tests(self) -> Job:
        """`design` with two targets, six declared tests"""
        figures = zip("ABCDEF", (73, 76, 82, 72, 81, 87), (91, 82, 79, 71, 89, 77), (5, 29, 14, 25, 1, 15))
        tests = "; ".join(f"test {name} sens {sens}% spec {spec}% cost {cost}" for name, sens, spec, cost in figures)
        return self._beside_example(f"base_rate .1; {tests}; design sens .95 spec .95", 20)

    def _priced_heart(self) -> str:
        with self._real("heart_cost.csv").open() as file:
            tests = "; ".join(f"test {row['cue']} cut best cost {row['cost']}" for row in csv.DictReader(file))
        return f'load "{self._real("heartdisease.csv")}"; outcome diagnosis; {tests}'

    def design_heart_costs(self) -> Job:
        """`design` with costs, cross-validated on the heart data"""
        return self._beside_example(f"{self._priced_heart()}; costs miss 2000 false_alarm 1000; design", 20)

    def design_heart_targets(self) -> Job:
        """`design` with two targets, cross-validated on the heart data"""
        asked = "design age cp thalach oldpeak ca thal sens .8 spec .8"
        return self._beside_example(f"{self._priced_heart()}; {asked}", 20)

    def _graded(self, rows: int) -> str:
        tests = "test x1 x2 x3 x4 x5 cut c(-.5, .5, 1.5) cost .01; costs miss 2 false_alarm 1"
        return f'load "{self._simulated("predictors", rows)}"; outcome ill; {tests}; design'

    def tenfold_rows_graded(self) -> Job:
        """rows of a graded `design`"""
        return self._tenfold(self._graded, 2000)

    def tenfold_rows_compare(self) -> Job:
        """rows of `compare`"""
        return self._tenfold(self._compare, 10**6)

    def tenfold_rows_roc(self) -> Job:
        """rows of `roc`"""
        return self._tenfold(self._roc, 10**5)

    def recruit_a_vote(self) -> Job:
        """`recruit` for a vote against the best test"""
        return self._beside_example("base_rate .1; test A B C sens .7 spec .7; recruit vote ttb power .8", 2)

    def tenfold_rows_evaluate(self) -> Job:
        """rows of `evaluate`"""
        return self._tenfold(self._evaluate, 10**5)

    def tenfold_rows_cut_off(self) -> Job:
        """rows of `cut best`"""
        return self._tenfold(self._cut, 10**4)

    def calculator(self) -> Job:
        """a formula's calculator"""
        return self._beside_example(f'{self._formula(1000)} as f; write f "{self._scratch / "calculator.html"}"', 3)

    def tenfold_rows_risks(self) -> Job:
        """rows of `calibrate` and `decision_curve`"""
        return self._tenfold(self._risks, 10**5)

    def tenfold_rows_predict(self) -> Job:
        """rows of `predict`"""
        return self._tenfold(self._predict, 10**5)

    def tenfold_judges(self) -> Job:
        """judges of `fit linear communal`"""
        return self._tenfold(lambda judges: self._fit(judges, 100), 1000)

    def tenfold_cases(self) -> Job:
        """cases of `fit linear communal`"""
        return self._tenfold(lambda cases: self._fit(30, cases), 3000)

    def tenfold_agree(self) -> Job:
        """judges of `agree`"""
        return self._tenfold(lambda judges: self._fit(judges, 100, "agree where (rating != 0)"), 1000)

    def tenfold_compare_judges(self) -> Job:
        """cases of `compare judges`"""
        return self._tenfold(lambda cases: self._fit(30, cases, "criterion a + b * c; compare judges"), 1000)

    def tenfold_studies(self) -> Job:
        """studies of `pool`"""
        return self._tenfold(lambda studies: f'load "{self._simulated("review", studies)}"; pool', 30)

    def tenfold_rows_latent(self) -> Job:
        """rows of `latent`"""
        return self._tenfold(lambda rows: f'load "{self._simulated("tests", rows)}"; latent A B C D E', 10**5)

    def tenfold_sweep_points(self) -> Job:
        """points of a sweep"""
        return self._tenfold(self._sweep, 10_000)
