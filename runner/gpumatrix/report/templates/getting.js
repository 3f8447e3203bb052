// ---- The ways to get a stack: as a folder for Docker, or through gpumatrix

const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'"'"'`)}'`);

function patchNote(entry) {
  if (!entry.patchedFrom) return null;
  return element("p", { class: "patched" }, element("code", {}, "-patched"), ` is release ${entry.patchedFrom}'s own source with gpumatrix's patches for later CUDA, cuDNN and cards. pip does not have it; the commands below apply them.`);
}

function withDocker(entry, [path, isAsMeasured]) {
  const file = `${entry.cell}.tar.gz`;
  const isServed = location.protocol.startsWith("http");
  const commands = [
    isServed ? `curl -fL ${quoted(new URL(path, location.href).href)} | tar -xz` : `tar -xzf ${file}`,
    `docker build -t theano ${entry.cell}`,
    'docker run --rm -it --gpus all --user "$(id -u):$(id -g)" -v "$PWD:/work" -e USER -e HOME=/work theano',
  ];
  return element(
    "div",
    { class: "with-docker" },
    element("p", {}, element("b", {}, "With Docker alone. "), element("a", { href: path, download: file }, "Download its folder"), ": the Dockerfile and all that it needs."),
    !isAsMeasured && element("p", { class: "caution" }, "The folder's packages or patches differ from those that were measured."),
    commandBlock(commands, "the Docker commands"),
  );
}

function withGpumatrix(entry) {
  const { repository } = data;
  const commands = [
    repository ? `pip install git+${repository}` : "pip install .",
    `gpumatrix shell ${quoted(entry.cell)}`,
    `gpumatrix render --cell ${quoted(entry.cell)} --out stack`,
  ];
  const project = repository ? element("a", { href: repository }, "gpumatrix") : "gpumatrix";
  return element(
    "div",
    { class: "with-gpumatrix" },
    element("p", {}, element("b", {}, "With ", project, ". "), !repository && "Install it from a clone. ", element("code", {}, "shell"), " enters it, and needs no Docker; ", element("code", {}, "render"), " writes its folder."),
    commandBlock(commands, "the gpumatrix commands"),
  );
}

function waysToGet(entry) {
  if (!entry.versions) return [];
  const folder = data.pool[entry.folder];
  return [
    patchNote(entry),
    element("div", { class: "ways" }, withGpumatrix(entry), folder && withDocker(entry, folder)),
    !folder && element("p", { class: "soft" }, entry.date ? "This site has no folder for it, since it was measured with locks or overrides of its own. Pass its matrix with -f." : "This site has no folder for it, since no run has built it."),
  ];
}
