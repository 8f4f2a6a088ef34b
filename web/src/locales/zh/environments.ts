/** Of pages/{environments,apps,images}. */
export const environments = {
  Apps: "应用",
  Open: "打开",
  "Open a port": "打开端口",
  "Open {name}": "打开 {name}",
  "On which a program of yours listens, such as 8000": "你的程序所监听的端口，例如 8000",
  "This app is not available": "此应用不可用",
  "New environment": "新建开发环境",
  "New environment from {name}": "从 {name} 新建开发环境",
  "It is idle. Stop it if you are done.": "它处于空闲状态。如已用完，请将其停止。",
  "It is idle, and stops at {time} unless it is used or extended.":
    "它处于空闲状态，若不使用或延期，将于 {time} 停止。",
  "It nears its maximum age, and stops at {time} unless it is extended.":
    "它即将达到最长运行时间，若不延期，将于 {time} 停止。",
  "Even if what was installed cannot be saved": "即使无法保存已安装的内容",
  "Its processes end. Your home folder and whatever you installed stay.":
    "其中的进程将结束。主目录和已安装的内容会保留。",
  Extend: "延期",
  "Extend {name}": "延期 {name}",
  "For that long from now, it is not stopped for its age or for being idle.":
    "从现在起的这段时间内，它不会因运行时长或空闲而被停止。",
  "Your home folder is not touched. What was installed is kept for a week, in case you recreate it.":
    "主目录不受影响。已安装的内容会保留一周，以便重建。",
  Recreate: "重建",
  Installed: "已安装",
  "An environment is a place to develop in, with a notebook, an editor and SSH. Stopping it frees its GPUs and keeps your files.":
    "开发环境提供笔记本、编辑器和 SSH。停止后会释放 GPU，并保留你的文件。",
  "Instead of your home folder": "代替主目录",
  "Takes effect": "生效时间",
  "Now. Anything but CPUs and memory restarts it.": "立即生效。除 CPU 和内存外的更改会使其重启。",
  "Now, by a restart, on any node that has room": "立即重启，可迁移到任一有空余的节点",
  "At its next start": "下次启动时",
  "Go back to {name}?": "恢复到 {name}？",
  'It restarts if it runs. What it has now becomes the snapshot "before-restore".':
    "若正在运行则会重启。当前内容将存为快照“before-restore”。",
  "Take a snapshot": "创建快照",
  "The environment stays as it is.": "开发环境本身不受影响。",
  Snapshots: "快照",
  "A snapshot keeps what is installed now, to go back to or to train with.":
    "快照保存当前已安装的内容，可用于恢复或训练。",
  "It has changes that wait for its next start.": "部分更改将在下次启动时生效。",
  "Extended until": "已延期至",
  "Import {name}": "导入 {name}",
  "Import an archive": "导入镜像包",
  Presets: "预设",
  Repositories: "仓库",
  Build: "构建",
  "Such as trainer:v2, or vision/trainer for a group":
    "例如 trainer:v2；属于用户组的写作 vision/trainer",
  "Password there": "该仓库的密码",
  "It is not kept": "不会被保存",
  "Checking its layers…": "正在校验各层…",
  "Asking the registry…": "正在连接镜像仓库…",
  "Import from a registry": "从镜像仓库导入",
  "Import an image, build one, save an environment as one, or push one.":
    "可以导入、构建、推送镜像，也可以把环境保存为镜像。",
  Unpacked: "解压后",
  "In an outside registry, or the site's own as public/NAME":
    "外部仓库中的镜像，或本站的 public/NAME",
  "Preload {name}?": "预加载 {name}？",
  "The site and every node get a copy, so that no job waits for it.":
    "本站和每个节点都会得到一份副本，作业无需再等待。",
  Preload: "预加载",
  "The site's copy of its image stays.": "本站的镜像副本会保留。",
  "Presets and tools of the same names are replaced, and others stay.":
    "同名的预设和工具会被替换，其余保持不变。",
  "Export a bundle": "导出离线包",
  "Import a bundle": "导入离线包",
  "It is for a site with no internet, and has the presets, those of their images that have been preloaded, and the tools folder.":
    "供无法联网的站点使用，包含预设、其中已预加载的镜像以及工具目录。",
  "A preset is a short name for an image that the site recommends.": "预设是本站推荐镜像的简称。",
  "Copy here": "本站副本",
  "Add preset": "添加预设",
  "Run and pull": "运行和拉取",
  "Also push and remove": "还可推送和删除",
  "Push an image": "推送镜像",
  "The password is one of your tokens. podman and skopeo work the same way.":
    "密码是你的任一令牌。podman 和 skopeo 的用法相同。",
  "A repository holds the versions of one image, and says who may have them.":
    "仓库存放一个镜像的各个版本，并规定谁可以使用。",
  "All its versions go with it.": "它的所有版本都会一并删除。",
  "Such as 500G; empty for the usual": "例如 500G；留空则使用默认值",
  "Its Dockerfile": "其中的 Dockerfile",
  "Values for ARG": "ARG 的值",
  "Stop at stage": "构建到此阶段为止",
  "Build an image": "构建镜像",
  "Save as image": "保存为镜像",
  "Your home folder, and its variables and secrets, are no part of the image.":
    "你的主目录以及环境的变量和密钥都不会进入镜像。",
  "Saved as {name}": "已保存为 {name}",
};
