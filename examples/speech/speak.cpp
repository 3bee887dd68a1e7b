// Speaks phoneme ids with a Piper voice, into a .wav file. README.md has the commands.
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include <sndfile.hh>

#include "Voice.hpp"

int main(int argc, char** argv) try {
  if (argc != 4) throw std::runtime_error("usage: speak SETTINGS IDS OUTPUT.wav");
  int rate = 0;
  float scales[3] = {};  // Of the noise in the sound, of the length of each phoneme, and of the noise in that length.
  if (!(std::ifstream(argv[1]) >> rate >> scales[0] >> scales[1] >> scales[2]))
    throw std::runtime_error(std::string("cannot read a sample rate and three scales from ") + argv[1]);
  std::ifstream file(argv[2]);
  const std::vector<std::int64_t> ids(std::istream_iterator<std::int64_t>(file), {});
  if (!file.eof()) throw std::runtime_error(std::string("cannot read phoneme ids from ") + argv[2]);

  // The voice decides how many samples there are, so the buffer has room for the most.
  Voice voice;
  const std::int64_t lengths[] = {std::ssize(ids)};
  std::vector<float> samples(Voice::output_0.shape.elements());
  if (const lanewise::Status status = voice.try_run(ids, lengths, scales, samples); !status)
    throw std::runtime_error(status.message());
  samples.resize(voice.output_shape(0).elements());

  SndfileHandle sound(argv[3], SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, rate);
  if (sound.error() != 0 || sound.write(samples.data(), std::ssize(samples)) != std::ssize(samples))
    throw std::runtime_error(std::string("cannot write ") + argv[3] + ": " + sound.strError());
  std::printf("wrote %s: %.1f seconds from %zu ids\n", argv[3], static_cast<double>(samples.size()) / rate, ids.size());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
