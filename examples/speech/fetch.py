"""Gets a Piper voice from Hugging Face by name, and writes into a folder voice.onnx, settings.txt with its sample rate
and scales, and ids.txt with the voice's ids for a sentence."""

import argparse
import json
import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

# "Hello, this voice is running in a small program."
SENTENCE = "həlˈoʊ, ðɪs vˈɔɪs ɪz ɹˈʌnɪŋ ɪn ɐ smˈɔːl pɹˈoʊɡɹæm."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a voice of rhasspy/piper-voices, such as en_US-ljspeech-medium")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--phonemes", default=SENTENCE, help="what to say, in the phonetic alphabet")
    arguments = parser.parse_args()
    if arguments.name.count("-") != 2:
        parser.error("expected a name of the form LOCALE-SPEAKER-QUALITY")

    locale, speaker, quality = arguments.name.split("-")
    path = f"{locale.split('_')[0]}/{locale}/{speaker}/{quality}/{arguments.name}.onnx"
    config = json.loads(Path(hf_hub_download("rhasspy/piper-voices", f"{path}.json")).read_bytes())
    id_map, scales = config["phoneme_id_map"], config["inference"]
    if unknown := set(arguments.phonemes) - set(id_map):
        parser.error(f"the voice has no phoneme {sorted(unknown)}")

    # Piper marks the start with ^ and the end with $, and puts _ between all the symbols.
    ids = [number for symbol in "_".join(f"^{arguments.phonemes}$") for number in id_map[symbol]]
    settings = [config["audio"]["sample_rate"], scales["noise_scale"], scales["length_scale"], scales["noise_w"]]

    arguments.folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(hf_hub_download("rhasspy/piper-voices", path), arguments.folder / "voice.onnx")
    for name, numbers in {"settings.txt": settings, "ids.txt": ids}.items():
        (arguments.folder / name).write_text(" ".join(map(str, numbers)) + "\n")


if __name__ == "__main__":
    main()
