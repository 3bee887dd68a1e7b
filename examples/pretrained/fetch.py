"""Gets an ImageNet classifier from Hugging Face by name, and writes model.onnx and labels.txt into a folder, with an
input and PyTorch's answer to it as input.npy and output.npy."""

import argparse
from pathlib import Path

import numpy as np
import timm
import torch


class OnPixels(torch.nn.Module):
    """Takes rows of RGB bytes and gives probabilities, so that the C++ program needs no arithmetic of its own."""

    def __init__(self, model: torch.nn.Module, mean: tuple[float, ...], deviation: tuple[float, ...]) -> None:
        super().__init__()
        self.model = model
        self.register_buffer("pixel_mean", 255 * torch.tensor(mean))
        self.register_buffer("pixel_deviation", 255 * torch.tensor(deviation))

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        normalised = (pixels.float() - self.pixel_mean) / self.pixel_deviation
        return self.model(normalised.permute(0, 3, 1, 2)).softmax(-1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="a timm model, such as timm/resnet18.a1_in1k")
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()

    model = timm.create_model(f"hf-hub:{arguments.name}", pretrained=True)
    config = timm.data.resolve_model_data_config(model)
    classes = timm.data.ImageNetInfo(timm.data.infer_imagenet_subset(model))
    _, height, width = config["input_size"]

    arguments.folder.mkdir(parents=True, exist_ok=True)
    classifier = OnPixels(model, config["mean"], config["std"]).eval()
    pixels = torch.randint(256, (1, height, width, 3), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    np.save(arguments.folder / "input.npy", pixels.numpy())
    np.save(arguments.folder / "output.npy", classifier(pixels).detach().numpy())
    torch.onnx.export(
        classifier,
        (pixels,),
        arguments.folder / "model.onnx",
        input_names=["pixels"],
        output_names=["probabilities"],
        optimize=False,  # onnxscript 0.5.6 mixes up the biases of a ResNet. lanewise folds batch norms itself.
        verbose=False,
    )
    labels = (classes.index_to_description(index) for index in range(classes.num_classes()))
    (arguments.folder / "labels.txt").write_text("".join(f"{label}\n" for label in labels))


if __name__ == "__main__":
    main()
