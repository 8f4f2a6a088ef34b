/** Of pages/volumes. */
export const volumes = {
  "The labelling projects that lose their images: {names}.": "以下标注项目将失去图片：{names}。",
  "New volume": "新建存储卷",
  "Belongs to": "所有者",
  Me: "我",
  "Everybody can read it": "所有人都可读取",
  "Empty for the data folder": "留空则放在数据目录中",
  "Read-only": "只读",
  "Over its quota": "已超出配额",
  "Copying failed": "备份失败",
  "Read and write": "读写",
  "Most files": "文件数上限",
  "Its files and its copies are deleted. Files at a path of its own or on a claim stay.":
    "其中的文件和备份都会被删除。位于指定路径或 PVC 上的文件会保留。",
  "Type its name to confirm": "输入名称以确认",
  "That is not its name.": "名称不符。",
  "Measure now": "立即统计",
  Measured: "统计时间",
  "Last copied": "最近备份",
  "It is over its quota, so uploads are refused and no job that can write to it will start. Delete files, or ask an administrator for more.":
    "该存储卷已超出配额：上传会被拒绝，可写入它的作业也无法启动。请删除文件，或请管理员提高配额。",
  "Not all of it could be measured": "部分内容无法统计",
  Copies: "备份",
  "A task is running": "有任务正在进行",
  Pack: "打包",
  Unpack: "解压",
  "Make a copy": "备份",
  Verify: "校验",
  "Remove a copy": "删除备份",
  "The server packs, unpacks, copies and restores while you do something else.":
    "打包、解压、备份和恢复都在服务器上进行，无需等待。",
  Schedule: "定时",
  Processed: "已处理",
  "Copy every": "备份间隔",
  "Such as 1d; empty for never": "例如 1d；留空表示不定时备份",
  "Copies to keep": "保留份数",
  "Copies need a second location, which an administrator sets as volume_copies.":
    "备份需要第二个存储位置，由管理员通过 volume_copies 设置。",
  "A copy stores only what has changed, and reads that back to verify it.":
    "每次备份只保存有变化的内容，并回读校验。",
  "New in it": "新增",
  "Verified again": "再次校验",
  Browse: "浏览",
  "It can no longer be restored.": "之后将无法从它恢复。",
  "Every {period}, keeping {count}": "每 {period} 一次，保留 {count} 份",
  "No copies are scheduled.": "未设置定时备份。",
  "Copy now": "立即备份",
  "An unfinished upload": "未完成的上传",
  "Drop files or folders here to upload them.": "将文件或文件夹拖到这里即可上传。",
  "Only the first {count} are listed. The command line lists all.":
    "仅列出前 {count} 项。命令行可列出全部。",
  "New folder": "新建文件夹",
  "Upload files": "上传文件",
  "These are the files of copy {id}.": "这是备份 {id} 中的文件。",
  "Back to the volume": "返回存储卷",
  "From the top of the volume": "从存储卷的根目录算起",
  "The server is at work. Tasks shows how it goes.": "服务器正在处理，可在“任务”中查看进度。",
  "{name} is already here": "{name} 已存在",
  "Files that differ are replaced, and those that are the same are not sent again.":
    "内容不同的文件会被替换，相同的文件不会重复上传。",
  "Restore from copy {id}": "从备份 {id} 恢复",
  "Files that differ are replaced, and those that the copy lacks are left.":
    "内容不同的文件会被替换，备份中没有的文件保持不变。",
  "Where to put it; empty for the top of the volume": "恢复到的位置；留空表示存储卷的根目录",
  "Delete {name}?": "删除 {name}？",
  "Everything in it is deleted too.": "其中的所有内容也会被删除。",
  "End it in .zip, .tar, .tar.gz, .tar.bz2, .tar.xz or .tar.zst":
    "请以 .zip、.tar、.tar.gz、.tar.bz2、.tar.xz 或 .tar.zst 结尾",
  Move: "移动",
  "This file has no preview": "此文件无法预览",
  "Only the first {size} are shown.": "仅显示前 {size}。",
  "Uploaded and verified {count} file|Uploaded and verified {count} files":
    "已上传并校验 {count} 个文件",
  "Waiting for the server, to go on with {name}": "正在等待服务器，之后将续传 {name}",
  "Downloading {name}": "正在下载 {name}",
  "Downloaded and verified {count} file|Downloaded and verified {count} files":
    "已下载并校验 {count} 个文件",
  "Download without checking": "直接下载（不校验）",
  "Left out: {count}, such as {name}. They are links, cannot be read, or have names that the browser refuses.":
    "已略过 {count} 项，例如 {name}。它们是链接、无法读取，或文件名不被浏览器接受。",
  "It does not match its checksum. It keeps changing, or is damaged on the way.":
    "与校验和不符：文件一直在变化，或在传输中损坏。",
  "This browser downloads it without a checksum. The command line checks every file.":
    "此浏览器下载时不做校验。命令行会校验每个文件。",
  "Uploading {name}": "正在上传 {name}",
};
