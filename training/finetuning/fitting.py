"""Fine-tuning one Hugging Face model with the transformers Trainer, within a budget."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from random import Random
from time import monotonic
from typing import Any, Generic, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from transformers import (
    PreTrainedModel,
    PreTrainedTokenizerBase,
    PrinterCallback,
    Trainer,
    TrainerCallback,
    TrainerControl,
    TrainerState,
    TrainingArguments,
    set_seed,
)
from transformers.utils import SAFE_WEIGHTS_NAME

from dwenv.agents.pretrained.device import best_device
from dwenv.agents.pretrained.hub import quiet
from dwenv.errors import DwenvError
from dwenv.files.text import PathLike
from dwenv.training.finetuning.history import (
    CHECKPOINTS,
    Check,
    History,
    apply_history,
    checkpoint_path,
    commit,
    read_history,
    staging_path,
)
from dwenv.training.finetuning.schedule import SILENT, Schedule, Watcher, rate_factor
from dwenv.training.folder import open_training

Example = TypeVar("Example")
_MAX_UNSAVED_SECONDS = 600


@dataclass(frozen=True)
class Objective(Generic[Example]):
    """A model, its training examples, its loss and its dev metric.

    `loss` tokenizes a batch, puts it on `model.device` and gives its mean loss. `measure` gives the dev metric,
    which is better when higher; it is called in evaluation mode, with no gradients.
    """

    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase
    examples: Sequence[Example]
    loss: Callable[[list[Example]], Tensor]
    measure: Callable[[], float]
    metric: str = "dev accuracy"


def fit(prepare: Callable[[], Objective[Any]], schedule: Schedule, folder: Path, watcher: Watcher = SILENT) -> History:
    """Train, or resume from the folder's last save. The best model is left in its `model/`, beside a learning curve.

    The folder is one that `open_run` gave for `FIT_OUTPUTS`, or lies inside one. `prepare` is called after seeding,
    and not at all if the training has finished.
    """
    history = read_history(folder)
    processes().wait_for_everyone()
    if history and processes().is_main_process:
        apply_history(folder, history)
    if not (history and history.finished):
        set_seed(schedule.seed)
        objective = prepare()
        if schedule.layers:
            _freeze_below(objective.model, schedule.layers)
        monitor = _Monitor(objective, schedule, folder, history or History(metric=objective.metric), watcher)
        resume = checkpoint_path(folder, history.step) if history and history.step else None
        if resume and not resume.is_dir():
            raise DwenvError(f"{resume}: is missing, so the run cannot resume; pass --overwrite to start again")
        with quiet():
            _Trainer(monitor).train(resume_from_checkpoint=str(resume) if resume else None)
    processes().wait_for_everyone()
    finished = read_history(folder)
    assert finished
    return finished


@contextmanager
def open_run(out: PathLike, kind: str, settings: object, writes: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """`open_training`, done by the first process on behalf of all that `accelerate launch` started."""
    with ExitStack() as stack:
        if processes().is_main_process:
            stack.enter_context(open_training(out, kind, settings, tuple(writes), overwrite=overwrite))
        processes().wait_for_everyone()
        yield Path(out)


def processes() -> PartialState:
    return PartialState(cpu=best_device().type == "cpu")


def dev_sample(rows: Sequence[Example], schedule: Schedule) -> list[Example]:
    """The rows that the checks measure. They are the same for every seed."""
    return Random(0).sample(rows, min(len(rows), schedule.dev_limit or len(rows)))


class _Monitor(TrainerCallback):
    """Keeps the clock, and decides when to measure, to save and to stop."""

    def __init__(
        self, objective: Objective[Any], schedule: Schedule, folder: Path, history: History, watcher: Watcher
    ) -> None:
        self.objective, self.schedule, self.folder, self.history = objective, schedule, folder, history
        self.is_main = processes().is_main_process
        self.watcher = watcher if self.is_main else SILENT
        self.steps = schedule.steps or schedule.epochs * math.ceil(len(objective.examples) / schedule.batch_size)
        self.seconds = history.seconds
        self.losses: list[Tensor] = []

    def progress(self, step: float, seconds: float) -> float:
        """The share of the budget of steps or minutes that has been used."""
        return max(step / self.steps, seconds / (60 * (self.schedule.minutes or math.inf)))

    def on_train_begin(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        self.watcher.note(f"Training {self.folder} on {len(self.objective.examples):,} examples")
        if self.history.checks:
            self.watcher.note(f"Resuming from step {self.history.step:,}")
        else:
            self._check(0)
            self._commit(0)
        self.started = monotonic() - self.seconds

    def on_optimizer_step(self, args: TrainingArguments, *_: Any, **__: Any) -> None:
        # Every process uses the first one's clock, or they would stop at different steps.
        self.seconds = float(broadcast(torch.tensor(monotonic() - self.started, device=args.device)))

    def on_step_end(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        step, last = state.global_step, self.history.checks[-1]
        progress = self.progress(step, self.seconds)
        self.watcher.progress(step, max(step, round(step / progress)))
        self.history.finished = control.should_training_stop = progress >= 1
        due = int(progress * self.schedule.checks) > int(self.progress(last.step, last.seconds) * self.schedule.checks)
        if due or self.history.finished:
            self._check(step)
        if self.history.finished:
            self._commit(step)
        elif due or self.seconds - self.history.seconds > _MAX_UNSAVED_SECONDS:
            control.should_save = True

    def on_save(self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **_: Any) -> None:
        processes().wait_for_everyone()
        self._commit(state.global_step)

    def _check(self, step: int) -> None:
        model = self.objective.model
        loss = float(torch.stack(self.losses).mean()) if self.losses else None
        self.losses.clear()
        if loss is not None and not math.isfinite(loss):
            raise DwenvError(f"training diverged by step {step:,}; lower --learning-rate")
        model.eval()
        with torch.no_grad(), torch.autocast(model.device.type, torch.bfloat16, enabled=self.schedule.bfloat16):
            check = Check(step, self.seconds, loss, float(self.objective.measure()))
        self.history.checks.append(check)
        loss_text = "" if loss is None else f"loss {loss:.3f}, "
        self.watcher.note(
            f"step {step:,}, {self.seconds / 60:.1f} min: {loss_text}{self.objective.metric} {check.dev:.3f}"
        )
        if self.is_main and self.history.best is check:
            model.save_pretrained(staging_path(self.folder, step))
            self.objective.tokenizer.save_pretrained(staging_path(self.folder, step))

    def _commit(self, step: int) -> None:
        self.history.step, self.history.seconds = step, self.seconds
        if self.is_main:
            commit(self.folder, self.history)


class _LossModule(nn.Module):
    """The objective in the form that the Trainer takes: a module from a batch to its loss."""

    # The Trainer reads this when it resumes from a checkpoint that leaves frozen weights out.
    _keys_to_ignore_on_save = None

    def __init__(self, monitor: _Monitor) -> None:
        super().__init__()
        self.model = monitor.objective.model
        self.monitor = monitor

    def forward(self, rows: Tensor) -> dict[str, Tensor]:
        objective = self.monitor.objective
        self.model.train()
        loss = objective.loss([objective.examples[row] for row in rows.tolist()])
        self.monitor.losses.append(loss.detach().float())
        return {"loss": loss}


class _Trainer(Trainer):
    def __init__(self, monitor: _Monitor) -> None:
        schedule = monitor.schedule
        arguments = TrainingArguments(
            output_dir=str(monitor.folder / CHECKPOINTS),
            max_steps=monitor.steps,
            per_device_train_batch_size=math.ceil(schedule.batch_size / processes().num_processes),
            learning_rate=schedule.learning_rate,
            # With no decay, the Trainer's AdamW is the paper's Adam.
            weight_decay=0.0,
            bf16=schedule.bfloat16,
            use_cpu=best_device().type == "cpu",
            seed=schedule.seed,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            disable_tqdm=True,
            remove_unused_columns=False,
            dataloader_pin_memory=False,
        )
        # Several GPUs take a process each. DataParallel would copy a model that the objective's loss cannot see.
        arguments._n_gpu = min(arguments.n_gpu, 1)
        self.loss_module = _LossModule(monitor)
        super().__init__(
            self.loss_module,
            arguments,
            data_collator=lambda rows: {"rows": torch.tensor(rows)},
            train_dataset=range(len(monitor.objective.examples)),
            callbacks=[monitor],
        )
        self.remove_callback(PrinterCallback)
        self.monitor = monitor

    def create_scheduler(self, num_training_steps: int, optimizer: torch.optim.Optimizer | None = None) -> LambdaLR:
        optimizer = optimizer or self.optimizer
        assert optimizer
        # At the middle of each step, so that neither the first nor the last has a rate of zero.
        self.lr_scheduler = LambdaLR(
            optimizer, lambda step: rate_factor(self.monitor.progress(step + 0.5, self.monitor.seconds))
        )
        return self.lr_scheduler

    def save_model(self, output_dir: str | None = None, _internal_call: bool = False) -> None:
        """Only the weights that change, and tied ones once."""
        folder = Path(output_dir or self.monitor.folder / CHECKPOINTS)
        folder.mkdir(parents=True, exist_ok=True)
        if self.args.should_save:
            trained = {
                name: each.contiguous() for name, each in self.loss_module.named_parameters() if each.requires_grad
            }
            save_file(trained, folder / SAFE_WEIGHTS_NAME)


def _freeze_below(model: PreTrainedModel, layers: int) -> None:
    """Leave the top layers of each stack to train, and what comes after the last stack."""
    stacks = [each for each in model.modules() if isinstance(each, nn.ModuleList)]
    depth = max(map(len, stacks), default=0)
    if not stacks:
        raise DwenvError(f"--layers {layers}: the model has no stack of layers")
    tops = [stack[-layers:] for stack in stacks if len(stack) == depth]
    weights = list(model.parameters())
    last = next(at for at, weight in enumerate(weights) if weight is list(tops[-1].parameters())[-1])
    for weight in weights[:last]:
        weight.requires_grad_(False)
    # MPNet lists its position biases last, but feeds them to every layer.
    for module in model.modules():
        if isinstance(module, nn.Embedding):
            module.requires_grad_(False)
    for top in tops:
        top.requires_grad_(True)
