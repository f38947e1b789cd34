"""The experiments on tables (chapter 3)."""

from benchmarks.thesis.reporting import Experiment
from benchmarks.thesis.table_fits import fit_table
from unsmudge.lab.baselines import BASELINES

METRICS = ("row_avpr", "cell_avpr", "smse", "accuracy", "brier")
USUAL_NOISE = {"errors": "gaussian", "share": 0.1}
LEVELS, FEW_LEVELS = (0.01, 0.05, 0.1, 0.2, 0.5), (0.05, 0.1, 0.5)
PROCESSES = {
    "Gaussian 5, β 0": {},
    "Laplace 4, β 0.5": {"errors": "laplace", "temper": 0.5},
    "Laplace 4, β 0.8": {"errors": "laplace", "temper": 0.8},
    "Laplace 8, β 0.8": {"errors": "laplace", "scale": 8, "temper": 0.8},
    "log-normal, β 0": {"errors": "log-normal"},
    "mixture, β 0": {"errors": "mixture"},
}
VARIANTS = {
    "deep-rpca-l1": ("deep-rpca", {"norm": "l1"}),
    "condpred-plain": ("condpred", {"l2": 0}),
}
NETWORKS = ("rvae", "rvae-avi", "vae", "vae-l2", "deep-rpca", "deep-rpca-l1", "condpred")
EVERY_MODEL, FEW_MODELS = ("auto", *NETWORKS, *BASELINES), ("auto", "rvae", "vae-l2")

# What the thesis chose for each table (section 3.7.3), and the values that it chose from.
_SPARSITY = ("sparsity", {"wine": 0.01, "adult": 0.01, "credit": 0.1, "letter": 0.1})
PUBLISHED = {
    "vae-l2": ("l2", {"wine": 10, "adult": 1, "credit": 10, "letter": 0.1}),
    "condpred": ("l2", {"wine": 5, "adult": 1, "credit": 1, "letter": 1}),
    "deep-rpca": _SPARSITY,
    "deep-rpca-l1": _SPARSITY,
}
_TENTHS = [tenths / 10 for tenths in range(1, 10)]
GRIDS = {
    **{model: [{"l2": l2} for l2 in (0, 0.1, 1, 5, 10, 100)] for model in ("vae-l2", "condpred")},
    **{model: [{"sparsity": one} for one in (0.001, 0.01, 0.1, 1)] for model in ("deep-rpca", "deep-rpca-l1")},
    "ocsvm": [{"nu": nu, "gamma": gamma} for nu in _TENTHS for gamma in _TENTHS],
    "isolation-forest": [{"sample": sample} for sample in (0.1, 0.25, 0.5, 0.75, 1.0)],
}
LIKELIHOOD = {"rvae-likelihood": {"scoring": "likelihood"}}
SAMPLERS = {name: {"inference": name} for name in ("one-stage", "two-stage")}


def fit(study, table, noise, seed, name, settings, views=None):
    model, fixed = VARIANTS.get(name, (name, {}))
    setting, settings = study.setting, fixed | settings
    if setting.epoch_share != 1 and model in NETWORKS:
        length, usual = ("rounds", 20) if model == "deep-rpca" else ("epochs", 100)
        settings[length] = max(1, round(usual * setting.epoch_share))
    case = {"table": table, "sample": setting.sample, "noise": noise, "seed": seed, "split": setting.tuned}
    results = study.once(fit_table, **case, model=model, settings=settings, views=views or {})
    return {name if view == model else view: result for view, result in results.items()}


def settings_for(study, table, name):
    """The thesis's choice or, when tuning, the best on the validation rows at the usual noise."""
    name = "ocsvm" if name == "ocsvm-marginals" else name
    if study.setting.tuned and name in GRIDS:

        def merit(settings):
            scores = fit(study, table, USUAL_NOISE, 0, name, settings)[name]["validation"]
            return scores.get("cell_avpr", scores["row_avpr"])

        return max(GRIDS[name], key=merit)
    return {PUBLISHED[name][0]: PUBLISHED[name][1][table]} if name in PUBLISHED else {}


def measure(study, models, noise=USUAL_NOISE, point=None, settings=None, views=None):
    """A record for each table, model and repeat."""
    for table in study.setting.tables:
        for name in study.setting.among(models):
            chosen = settings_for(study, table, name) | (settings or {})
            for seed in range(study.setting.repeats):
                for view, result in fit(
                    study, table, noise, seed, name, chosen, views if name == "rvae" else {}
                ).items():
                    described = {"data": table, "point": point, "model": view, "seconds": result["seconds"]}
                    yield described | result["scores"]


def over_levels(study, models, views=None):
    for share in study.setting.pick(FEW_LEVELS, LEVELS):
        yield from measure(study, models, USUAL_NOISE | {"share": share}, share, views=views)


def tables(study):
    records = measure(
        study, EVERY_MODEL, None if study.setting.stored_errors else USUAL_NOISE, views=LIKELIHOOD | SAMPLERS
    )
    return Experiment("Every model, with errors in 10% of the rows", records, (*METRICS, "seconds"), "rvae")


def noise_level(study):
    records = over_levels(study, study.setting.pick(FEW_MODELS, EVERY_MODEL))
    return Experiment("Noise level", records, METRICS, "rvae", "share of rows")


def noise_process(study):
    models = study.setting.pick(FEW_MODELS, EVERY_MODEL)
    records = [one for name, noise in PROCESSES.items() for one in measure(study, models, USUAL_NOISE | noise, name)]
    return Experiment("Noise process", records, METRICS, "rvae", "noise")


def alpha(study):
    alphas = (0.2, 0.5, 0.8, 0.9, 0.99)
    records = [one for value in alphas for one in measure(study, ["rvae"], point=value, settings={"alpha": value})]
    return Experiment("RVAE's prior chance that a cell is clean", records, METRICS, "rvae", "α")


def cvi_avi(study):
    records = over_levels(study, ["rvae", "rvae-avi"])
    return Experiment("Exact π (CVI) against a network for it (AVI)", records, METRICS, "rvae", "share of rows")


def repair_methods(study):
    records = over_levels(study, ["rvae"], LIKELIHOOD | SAMPLERS)
    return Experiment("RVAE's scores and repair methods", records, METRICS, "rvae", "share of rows")


def regularisation(study):
    records = measure(study, ["rvae", "vae", "vae-l2", "condpred-plain", "condpred"])
    return Experiment("Baselines without and with ℓ2", records, METRICS, "rvae")


ALL = (tables, noise_level, noise_process, alpha, cvi_avi, repair_methods, regularisation)
