"""Progress callbacks for long-running work."""


class Monitor:
    """Base class for progress callbacks. Every method is a no-op by default.

    Override the methods that you need, and pass an instance as the `monitor` argument of the Python API. The trials
    of a search, and fits in worker processes (`jobs` above 1, or `cluster`), do not report their epochs or progress.
    """

    interrupted = False
    """Whether the user has requested a stop. The signal handler sets it, because TensorFlow can convert
    `KeyboardInterrupt` into an exception of its own."""

    def note(self, text: str) -> None:
        """Receive a message for the user, such as a data repair, an assumption or a result.

        Args:
            text: Plain text of one or more lines, without a trailing newline.
        """

    def progress(self, label: str, done: int, total: int) -> None:
        """Receive the progress of a download, a training epoch or the model selection of `builder: auto`.

        Args:
            label: The work in progress: `download`, `epoch 3`, or `trying` followed by the candidate model.
            done: The amount completed: bytes of a download, training steps of an epoch, or estimated seconds of
                `model.budget`.
            total: The full amount, in the unit of `done`. It is 0 if the size of a download is unknown.
        """

    def epoch(self, record: dict[str, float], epochs: int) -> None:
        """Receive the result of a network's training epoch, after any checkpoint has been written.

        Args:
            record: The epoch's entry in the training history. The keys are `epoch` (counted from 1), `loss`,
                `validation_loss` (absent without validation windows), `learning_rate` (at the last step) and
                `seconds`. Both losses are in the model's scaled units.
            epochs: The maximum number of epochs, `train.epochs`. Early stopping may end training sooner.
        """

    def table(self, title: str, rows: list[dict[str, object]], final: bool = True) -> None:
        """Receive a table of results.

        Args:
            title: `Leaderboard`, `Trials`, `Folds` or `Seeds`.
            rows: One mapping from column name to value for each row.
            final: False while a search is running. `rows` then holds only the latest trials, and another call
                with the same title follows.
        """
