"""dwenv vectors: build word vector tables and look into them."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from dwenv.cli.output import progress_bar

app = typer.Typer(help="Build word vector tables and look into them.", no_args_is_help=True)

_Lang = Annotated[str, Option(help="zh or en.")]


@app.command()
def build(
    recipe: Annotated[str | None, Argument(help="Rebuild a bundled table: default, stranger or corpus.")] = None,
    model: Annotated[str | None, Option(help="A Hugging Face encoder's name or folder, in place of a recipe.")] = None,
    lang: _Lang = "zh",
    words: Annotated[Path | None, Option(help="A word on each line. Default: the bundled tables' words.")] = None,
    out: Annotated[Path | None, Option(help="The .npz file to write. Default for a recipe: its own table.")] = None,
    prompt: Annotated[
        list[str] | None, Option(help="For a masked model: a text with {} and [MASK]. Repeat to average several.")
    ] = None,
    dim: Annotated[int | None, Option(help="How many dimensions to keep. Default: the recipe's, or 128.")] = None,
    bfloat16: Annotated[bool, Option("--bfloat16", help="Faster on a GPU or a CPU that has it, else slower.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Make a table from a bundled recipe or from any Hugging Face encoder."""
    from dwenv.agents.vectors.building import save_built_table

    with progress_bar("words") as progress:
        path = save_built_table(
            out,
            recipe=recipe,
            model=model,
            lang=lang,
            words_file=words,
            prompts=prompt or (),
            dim=dim,
            bfloat16=bfloat16,
            overwrite=overwrite,
            progress=progress,
        )
    typer.echo(path)


@app.command()
def nearest(
    word: Annotated[str, Argument(help="A word or a phrase.")],
    vectors: Annotated[str, Option(help="A bundled table's name, a saved table or a word2vec text file.")] = "default",
    lang: Annotated[str | None, Option(help="zh or en. Default: the word's language.")] = None,
    count: Annotated[int, Option(min=1, help="How many words to list.")] = 16,
    encoding: Annotated[str, Option(help="The encoding of a word2vec text file.")] = "utf-8",
) -> None:
    """List the words of the clue vocabulary that lie nearest to a word, with their cosines."""
    from dwenv.agents.vectors import load_vectors
    from dwenv.words import lang_of, load_vocabulary

    lang = lang or lang_of([word])
    for neighbour, cosine in load_vectors(vectors, lang, encoding).nearest(word, count, load_vocabulary(lang=lang)):
        typer.echo(f"{cosine:.3f}  {neighbour}")
