"""The experiments on images (chapter 4)."""

from benchmarks.images import THESIS_SETTINGS
from benchmarks.thesis.image_fits import fit_entropy, fit_images
from benchmarks.thesis.reporting import Experiment

METRICS = ("avpr", "damaged", "other")
SEMI_SUPERVISED = ("clsvae", "clsvae-nodc", "ccvae", "vaegmm", "m2")
EVERY_MODEL, FEW_MODELS = ("auto", *SEMI_SUPERVISED, "cvae", "vae-l2", "rvae"), ("auto", "clsvae", "ccvae")

# Section 4.6.3.2, where it differs from the models' defaults.
SCHEDULES = {
    "shapes": {"epochs": 200, "warm_up_epochs": 10, "kl_ramp": 0.5},
    "frey": {"epochs": 300, "warm_up_epochs": 10},
    "fashion": {"epochs": 100, "warm_up_epochs": 5, "kl_ramp": 0.5},
}
PUBLISHED = {
    "vae-l2": {"shapes": {"l2": 35}},
    "cvae": {"shapes": {"deviation": 0.5}, "fashion": {"deviation": 0.5}},
    "m2": {"fashion": {"beta": 100}},
    "vaegmm": {"shapes": {"clean_deviation": 0.9}, "fashion": {"clean_deviation": 0.5, "beta": 100}},
    "ccvae": {"shapes": {"beta": 50_000}, "fashion": {"beta": 250_000}},
    "clsvae": THESIS_SETTINGS,
    "clsvae-nodc": {name: settings | {"correlation_penalty": 0} for name, settings in THESIS_SETTINGS.items()},
}


def settings_for(study, name, model):
    if model == "auto":
        return {}
    schedule = {"epochs": SCHEDULES[name]["epochs"]} if model == "ccvae" else SCHEDULES[name]
    settings = schedule | PUBLISHED.get(model, {}).get(name, {})
    share = study.setting.epoch_share
    return {key: max(1, round(value * share)) if key.endswith("epochs") else value for key, value in settings.items()}


def measure(study, models, share=0.35, labels_each=10, point=None):
    """A record for each set, model and repeat."""
    for name in study.setting.image_sets:
        case = {"name": name, "sample": study.setting.sample, "share": share, "labels_each": labels_each}
        for model in study.setting.among(models):
            for seed in range(study.setting.repeats):
                result = study.once(
                    fit_images, **case, seed=seed, model=model, settings=settings_for(study, name, model)
                )
                yield {"data": name, "point": point, "model": model} | result


def images(study):
    records = measure(study, EVERY_MODEL, None if study.setting.stored_errors else 0.35)
    return Experiment("Every model, with marks on 35% of the images", records, (*METRICS, "seconds"), "clsvae")


def trusted_size(study):
    models = study.setting.pick(FEW_MODELS, ("auto", *SEMI_SUPERVISED))
    sizes = study.setting.pick((5, 50), (5, 10, 25, 50))
    records = [one for size in sizes for one in measure(study, models, labels_each=size, point=size)]
    return Experiment("Size of the trusted set", records, METRICS, "clsvae", "labels a class")


def image_noise_level(study):
    models = study.setting.pick(FEW_MODELS, EVERY_MODEL)
    shares = study.setting.pick((0.15, 0.45), (0.15, 0.25, 0.35, 0.45))
    records = [one for share in shares for one in measure(study, models, share, point=share)]
    return Experiment("Noise level", records, METRICS, "clsvae", "share of images")


def entropy(study):
    records = []
    for latent in study.setting.pick((2, 6, 15), (2, 4, 6, 8, 10, 15, 20, 25, 35, 50)):
        case = {"name": "frey", "sample": study.setting.sample}
        settings = settings_for(study, "frey", "vae") | {"latent": latent}
        for kind, share in (("clean", 0), ("corrupted", 0.35)):
            for seed in range(study.setting.repeats):
                result = study.once(fit_entropy, **case, share=share, seed=seed, settings=settings)
                records.append({"data": "frey", "point": latent, "model": kind} | result)
    return Experiment("Entropy by IWAE with 250 draws, in nats an image", records, ("entropy",), "clean", "latent size")


ALL = (images, trusted_size, image_noise_level, entropy)
