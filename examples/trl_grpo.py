"""Teach a small chat model to give clues: first from the model-written clues, and then by TRL's GRPO.

    pip install trl    # and dwenv's extra `neural`
    python examples/trl_grpo.py --help

docs/training-a-language-model.md says how long it takes, and what to change for a larger model.
"""

import os
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import torch
import trl.trainer.utils
from datasets import Dataset
from msgspec.structs import replace
from scipy.stats import ttest_1samp
from shared_prompts import share_prompts
from transformers import AutoModelForCausalLM, AutoTokenizer, HfArgumentParser
from trl import GRPOConfig, GRPOTrainer, SFTConfig, SFTTrainer

from dwenv.agents import make_agent
from dwenv.agents.llm import Reward, attach_prompts, positions
from dwenv.evaluation import benchmark
from dwenv.replays import read_games

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
# Without a GPU, TRL runs the output layer on the prompt's tokens too, which doubles the time and changes nothing.
trl.trainer.utils._use_triton = lambda device: True
MAX_TOKENS = 16
# Older versions of torch do not tell.
CPU_FEATURES = getattr(torch.cpu, "get_capabilities", dict)()


@dataclass
class Settings:
    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    out: Path = Path("runs/grpo")
    trained_layers: int = 15  # the last ones; the rest are frozen
    sft_steps: int = 60
    sft_rate: float = 4e-4
    grpo_steps: int = 60
    grpo_rate: float = 1e-4
    prompts: int = 6  # in a step of GRPO
    generations: int = 8  # for each prompt
    temperature: float = 0.7
    secrecy: float = 0.25
    split: str = "test"  # measured on; to tune, take dev and another reader
    reader: str = "embedding,vectors=stranger"
    games: int = 200  # measured at each stage
    bfloat16: bool = torch.cuda.is_available() or CPU_FEATURES.get("avx512_bf16", False)
    seed: int = 0

    def spec(self, model: str) -> str:
        """One reply a move and no forced answer, as in training."""
        options = f"max_tokens={MAX_TOKENS},temperature={self.temperature},bfloat16={self.bfloat16}"
        return f"llm,model={model},prompts=short,attempts=1,force=false,{options}"


def training_rows() -> Dataset:
    # A past clue is sure to be read, so the model would learn to copy one if the rules let it.
    games = (replace(game, rules="dogwhistle,clues_repeat=false") for game in read_games("sample/en", split="train"))
    return Dataset.from_list(list(positions(games)))


def train(trainer, config, start: str, stage: str, settings: Settings, **more) -> tuple[str, list[dict]]:
    """Returns the new model's folder, and the trainer's log."""
    model, folder = AutoModelForCausalLM.from_pretrained(start, dtype=torch.float32), str(settings.out / stage)
    model.requires_grad_(False).model.layers[-settings.trained_layers :].requires_grad_(True)
    attach_prompts(model, "short")
    if trainer is GRPOTrainer:
        share_prompts(model, settings.prompts)
    running = trainer(model, args=config, processing_class=AutoTokenizer.from_pretrained(start), **more)
    running.train()
    running.save_model(folder)
    return folder, running.state.log_history


def shared_options(settings: Settings) -> dict:
    return {
        "output_dir": str(settings.out),
        "use_cpu": not torch.cuda.is_available(),
        "bf16": settings.bfloat16,
        "activation_checkpointing": False,
        "warmup_steps": 5,
        "save_strategy": "no",
        "report_to": "none",
        "seed": settings.seed,
    }


def supervise(start: str, rows: Dataset, settings: Settings) -> tuple[str, list[dict]]:
    config = SFTConfig(
        **shared_options(settings),
        max_steps=settings.sft_steps,
        learning_rate=settings.sft_rate,
        per_device_train_batch_size=16,
        train_sampling_strategy="group_by_length",
    )
    return train(SFTTrainer, config, start, "sft", settings, train_dataset=rows)


def reinforce(start: str, rows: Dataset, settings: Settings) -> tuple[str, list[dict]]:
    # None of these depends on the stranger's model. Several decoders leave less to gain from one's quirks.
    decoders = ["expert", "embedding", "embedding,vectors=corpus"]
    reading = {"max_tokens": MAX_TOKENS, "tokenizer": AutoTokenizer.from_pretrained(start)}
    reward = Reward("en", decoder=decoders, interceptor="expert", secrecy=settings.secrecy, **reading)
    config = GRPOConfig(
        **shared_options(settings),
        max_steps=settings.grpo_steps,
        learning_rate=settings.grpo_rate,
        per_device_train_batch_size=settings.prompts * settings.generations,
        num_generations=settings.generations,
        max_completion_length=MAX_TOKENS,
        temperature=settings.temperature,
        logging_steps=5,
    )
    return train(GRPOTrainer, config, start, "grpo", settings, train_dataset=rows, reward_funcs=reward)


def measure(model: str, settings: Settings) -> dict[str, np.ndarray]:
    """Each figure for each game. The sample deals the keywords and codes, and the past clues are the model's own."""
    speaker, stranger = make_agent(settings.spec(model), "en"), make_agent(settings.reader, "en")
    games = list(islice(read_games("sample/en", split=settings.split), settings.games))
    rngs, pasts = np.random.default_rng(settings.seed).spawn(len(games)), [[(), (), (), ()] for _ in games]
    scores = np.zeros((4, len(games), 4))
    for round, dealt in enumerate(zip(*(game.views("encoder") for game in games), strict=True)):
        views = [replace(view, history=tuple(past), turns=()) for (view, _), past in zip(dealt, pasts, strict=True)]
        for game, (view, clues) in enumerate(zip(views, speaker.encode_batch(views, rngs), strict=True)):
            # A forfeit has the `rule` that it broke. Its clues count as unread.
            if not hasattr(clues, "rule"):
                seen, given = view.for_decoder(clues), [clue.lower() for clue in (*view.given, *clues)]
                read = np.mean(np.equal(stranger.decode(seen, rngs[game]), view.code))
                alone = np.mean(stranger.score(seen).argmax(axis=1) == view.code)
                scores[:, game, round] = 1, read, alone, np.mean([given[at] in given[:at] for at in (-3, -2, -1)])
                for slot, clue in zip(view.code, clues, strict=True):
                    pasts[game][slot] += (clue,)
    return dict(zip(("legal", "read", "read alone", "repeated"), scores.mean(axis=2), strict=True))


def show(title: str, figures: dict[str, np.ndarray]) -> None:
    """In %, with 95% intervals over the games."""
    ends = {name: 100 * np.array(ttest_1samp(games, 0).confidence_interval()) for name, games in figures.items()}
    cells = [f"{name} {100 * figures[name].mean():.1f} ({low:.1f} to {high:.1f})" for name, (low, high) in ends.items()]
    print(f"{title:12}", *cells, sep="  ", flush=True)


def main(settings: Settings) -> None:
    rows = training_rows()
    supervised, _ = supervise(settings.model, rows, settings)
    reinforced, _ = reinforce(supervised, rows, settings)
    stages = {"before": settings.model, "supervised": supervised, "GRPO": reinforced}
    figures = {stage: measure(model, settings) for stage, model in stages.items()}
    figures["GRPO's gain"] = {name: games - figures["supervised"][name] for name, games in figures["GRPO"].items()}
    for title, each in figures.items():
        show(title, each)
    [score] = benchmark(settings.spec(reinforced), lang="en", small=True, encoder_only=True).entrants
    low, high = score.intervals["survived"]
    print(f"Small benchmark: decoded {score.decoded:.1%}, cracked {score.cracked:.1%},", end=" ")
    print(f"survived {score.survived:.2f} rounds ({low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main(*HfArgumentParser(Settings).parse_args_into_dataclasses())
