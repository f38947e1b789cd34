"""The one exception that unsmudge raises on purpose."""


class UnsmudgeError(ValueError):
    """Bad input or usage. The message is one line that names the place, the cause and the way out."""


DIVERGED = "Training diverged. Try a lower rate, as in --set learning_rate=0.0003."
