/** The server's commonest reasons, events and errors in Chinese. The first pattern that fits a
 * whole sentence wins. Its {a}, {b} and {c} are translated in turn; {x} and {y} are names, and stay
 * as they are; {n} and {m} are amounts. */

type Pattern = readonly [english: string, chinese: string];

/** Of a check. */
const OUTCOMES = {
  passed: "通过",
  skipped: "已跳过",
  unsure: "无法判断",
  slow: "过慢",
  missing: "缺失",
  failed: "未通过",
  wrong: "结果有误",
};

const PATTERNS: readonly Pattern[] = [
  // Services
  ["Service {x} has lost its port", "服务 {x} 已失去其端口"],
  [
    'the server does not listen on its port, so its URL does not answer; "berth service start" gives it another',
    "服务器未监听其端口，因此其 URL 没有响应；运行“berth service start”可改用其他端口",
  ],
  ["Service {x} keeps failing", "服务 {x} 持续失败"],
  ["Service {x} was not updated", "服务 {x} 未能更新"],
  ["{x} made revision {n}: {a}", "{x} 创建了修订 {n}：{a}"],
  ["revision {n} is rolled out", "修订 {n} 已发布"],
  ["revision {n} was given up, so revision {m} stays: {a}", "已放弃修订 {n}，保留修订 {m}：{a}"],
  ["rolled back to revision {n}", "回滚到修订 {n}"],
  ["rolled back by {x}", "由 {x} 回滚"],
  ["changed {x}", "更改了 {x}"],
  ["created", "已创建"],
  ["restarted", "已重启"],
  ["started by {x}", "由 {x} 启动"],
  ["{x} made token {n}", "{x} 创建了令牌 {n}"],
  ["{x} revoked token {n}", "{x} 吊销了令牌 {n}"],
  ["submitted replica {n}, of revision {m}", "已提交副本 {n}（修订 {m}）"],
  ["replica {n} is ready", "副本 {n} 已就绪"],
  ["replica {n} ended: {a}", "副本 {n} 已结束：{a}"],
  ["replica {n} stopped answering: {a}", "副本 {n} 不再响应：{a}"],
  ["replica {n} was not ready within {x}: {a}", "副本 {n} 未在 {x} 内就绪：{a}"],
  ["retired replica {n}, to make room for replica {m}", "已下线副本 {n}，为副本 {m} 腾出资源"],
  ["retired replica {n}", "已下线副本 {n}"],
  ["its service has retired it", "其服务已将它下线"],
  ["a replica cannot be submitted: {a}", "无法提交副本：{a}"],
  ["there was no room for it", "没有可用的资源"],
  ["{x} answers with {n}", "{x} 返回 {n}"],
  ["scaled from {n} to {m} by its load", "按负载从 {n} 个调整为 {m} 个"],
  ["stopped at the end of its run time", "运行时长已到，已停止"],
  ["the service {x} is stopped", "服务 {x} 已停止"],
  ["the service {x} has no replica that is ready", "服务 {x} 没有就绪的副本"],
  ["Service {x} was stopped", "服务 {x} 已被停止"],
  [
    "stopped, since the model {x} is no longer shared with its owner",
    "模型 {x} 已不再共享给其所有者，服务已停止",
  ],
  ["revoked the tokens of former guests", "已吊销失去权限者的令牌"],
  [
    "nothing listens on port {n}; if the server uses another, give that with --port",
    "端口 {n} 无人监听；如果服务器使用其他端口，请用 --port 指定",
  ],
  [
    'the model {x} of revision {n} has been removed; choose another with "berth service set --model"',
    "修订 {n} 的模型 {x} 已被移除；请用 berth service set --model 另选一个",
  ],
  // Templates, sweeps and models
  ["the service {x} served it, and has been stopped", "服务 {x} 使用该模型，现已停止"],
  ["job {n} has it mounted until its attempt ends", "作业 {n} 在本次尝试结束前仍挂载着该模型"],
  [
    "the service {x} needs {y} to roll back; with --force it is removed even so",
    "服务 {x} 需要 {y} 来回滚；强制移除则不受此限",
  ],
  ["Sweep {x} has finished", "调参 {x} 已完成"],
  ["Sweep {x} cannot submit its next run", "调参 {x} 无法提交下一次试验"],
  [
    "stopped early by sweep {n}: others had a better {x} at step {m}",
    "被调参 {n} 淘汰：在第 {m} 步时其他试验的 {x} 更好",
  ],
  ["stopped by {x}, with sweep {n}", "由 {x} 随调参 {n} 一同停止"],
  ["made by sweep {n} from the template {x} with {y}", "由调参 {n} 根据模板 {x} 创建，参数为 {y}"],
  ["made by sweep {n} with {y}", "由调参 {n} 创建，参数为 {y}"],
  ["made from the template {x} with {y}", "根据模板 {x} 创建，参数为 {y}"],
  ["made from the template {x}", "根据模板 {x} 创建"],
  ["made with {y}", "参数为 {y}"],
  [
    "{a} uses {x}; its owner or an administrator has to remove or change that first",
    "{a} 正在使用 {x}；须先由其所有者或管理员移除或更改它",
  ],
  [
    "that version has the alias {x}; move or remove the alias first",
    "该版本有别名 {x}，请先移动或移除别名",
  ],
  // Notices and alerts
  ["Job {n} ({x}) succeeded", "作业 {n}（{x}）已成功"],
  ["Job {n} ({x}) failed", "作业 {n}（{x}）已失败"],
  ["Job {n} ({x}) was stopped", "作业 {n}（{x}）已停止"],
  ["Job {n} ({x}) looks sick", "作业 {n}（{x}）状态异常"],
  ["Environment {x} {a}", "环境 {x} {a}"],
  ["Critical: {x} on {a}", "严重：{x}，对象 {a}"],
  ["Warning: {x} on {a}", "警告：{x}，对象 {a}"],
  ["Resolved: {x} on {a}", "已恢复：{x}，对象 {a}"],
  ["{x} (was: {a})", "{x}（此前：{a}）"],
  ["node/{x}: {a}", "node/{x}：{a}"],
  ["job/{x}: {a}", "job/{x}：{a}"],
  ["cluster: {a}", "cluster：{a}"],
  ["{a} is {x}, above {y}", "{a}为 {x}，高于 {y}"],
  ["{a} is {x}, below {y}", "{a}为 {x}，低于 {y}"],
  ["CPU use", "CPU 使用率"],
  ["memory use", "内存使用率"],
  ["disk use", "磁盘使用率"],
  ["GPU utilisation", "GPU 利用率"],
  ["GPU memory use", "显存使用率"],
  ["GPU temperature", "GPU 温度"],
  ["GPU allocation", "GPU 分配率"],
  ["the number of waiting jobs", "排队作业数"],
  ["the space left for the server's state", "服务器状态目录的剩余空间"],
  ["the delay of mail", "邮件延迟"],
  ["it is faulty: {a}", "存在故障：{a}"],
  ["it takes no jobs: {a}", "无法接收作业：{a}"],
  ["its GPUs cannot be read: {x}", "无法读取其 GPU：{x}"],
  ["its dataset cache is not running", "其数据集缓存未运行"],
  ["its agent is not connected", "其代理未连接"],
  ["you have no email address", "您尚未设置邮箱地址"],
  ["this site has no mail server", "本站点未配置邮件服务器"],
  ["the receiver answers with status {n}", "接收方返回状态码 {n}"],
  ["the receiver refuses with code {n}: {x}", "接收方拒绝，错误码 {n}：{x}"],
  [
    "webhooks may not go to {x}; ask an administrator to add it to webhook_hosts",
    "不允许向 {x} 发送 Webhook；请联系管理员将其加入 webhook_hosts",
  ],

  // Billing
  [
    'group "{x}" has spent {n} of this month\'s budget of {m}',
    "用户组“{x}”本月预算为 {m}，已花费 {n}",
  ],
  [
    'user "{x}" has spent {n} of this month\'s budget of {m}',
    "用户“{x}”本月预算为 {m}，已花费 {n}",
  ],
  [
    "{a}, so new work is refused; ask an administrator to raise it",
    "{a}，新的作业将被拒绝；请联系管理员提高预算",
  ],
  // Diagnosis and debugging
  ["rank {n} (worker {m}, on {x}): {a}", "rank {n}（实例 {m}，位于 {x}）：{a}"],
  ["worker {n} (on {x}): {a}", "实例 {n}（位于 {x}）：{a}"],
  ["{a}; {n} restarts have not helped", "{a}；重启 {n} 次仍未解决"],
  ["hung, with a process that a signal has stopped", "已挂起：有进程被信号暂停"],
  [
    "hung in a collective, with cards that look busy but only wait",
    "挂起在集合通信中：GPU 看似繁忙，实则在等待",
  ],
  ["hung, with no worker computing, reading or writing", "已挂起：没有实例在计算或读写"],
  [
    "hung, with a process that has long been waiting for storage or a driver",
    "已挂起：有进程长时间等待存储或驱动",
  ],
  [
    "hung, having made no progress for longer than its --hang-after",
    "已挂起：超过 --hang-after 仍无进展",
  ],
  ["holds memory on a card, and is doing nothing", "占用显存，却没有任何工作"],
  [
    "trains, but one of its cards holds memory and does no work",
    "正在训练，但有 GPU 占用显存却不工作",
  ],
  ["keeps the others waiting, as {x}", "拖慢了其他实例（{x}）"],
  ["NCCL has failed", "NCCL 出错"],
  ["a write failed for want of room", "空间不足，写入失败"],
  ["a read or a write has failed", "读写失败"],
  ["ran out of GPU memory", "显存不足"],
  ["ran out of memory", "内存不足"],
  ["its loss is not a number", "损失值为 NaN"],
  ['the finding "{x}" has passed', "诊断“{x}”已解除"],
  [
    '{a}; kept alive for {x}, for "berth exec" and "berth-job start"',
    "{a}；保留现场 {x}，可使用 berth exec 和 berth-job start",
  ],
  ["stopped by hand", "已手动停止"],
  ["the command started again", "命令已重新启动"],
  ["worker {n} ran berth-job {x}", "实例 {n} 执行了 berth-job {x}"],

  // Environments
  ["saved what was installed: {x}", "已保存安装的内容：{x}"],
  ["cannot save what was installed: {a}", "无法保存已安装的内容：{a}"],
  [
    "it has {x} outside the home folder, over the limit of {y}; move or delete some, as in /tmp",
    "主目录之外有 {x}，超过了 {y} 的上限；请移走或删除一些文件，例如 /tmp 中的文件",
  ],
  ["has been idle for {x}; stop it if you are done", "已空闲 {x}；如已用完，请将其停止"],
  [
    "has been idle for {x}, and stops in {y} unless it is used or extended",
    "已空闲 {x}，若不使用或延期，将在 {y} 后停止",
  ],
  [
    "nears the maximum age of {x}, and stops in {y} unless it is extended",
    "即将达到最长运行时间 {x}，若不延期，将在 {y} 后停止",
  ],
  ["stopped after being idle for over {x}", "因空闲超过 {x} 而停止"],
  ["stopped at the maximum age of {x}", "因达到最长运行时间 {x} 而停止"],
  ["extended for {x} by {y}", "{y} 将其延期 {x}"],
  ["set to {n} CPUs and {x} of memory by {y}", "{y} 将其调整为 {n} 个 CPU、{x} 内存"],

  // Checkpoints
  [
    "saved checkpoint {x} ({y}), number {n} of this attempt",
    "已保存检查点 {x}（{y}），本轮第 {n} 个",
  ],
  ["this attempt saved {n} of {m} checkpoints", "本轮的 {m} 个检查点中保存了 {n} 个"],
  ["this attempt saved {n} checkpoints", "本轮保存了 {n} 个检查点"],
  ["resumed from checkpoint {x} of attempt {n}, {a}", "已从第 {n} 轮的检查点 {x} 恢复，{a}"],
  ["resumed from checkpoint {x} of job {n}, {a}", "已从作业 {n} 的检查点 {x} 恢复，{a}"],
  ["from memory", "读自内存"],
  ["from storage", "读自存储"],
  ["with {n} of its {m} parts from memory", "其 {m} 个部分中有 {n} 个读自内存"],
  ["checkpoint {x} was not saved: {a}", "检查点 {x} 未能保存：{a}"],
  ["its last checkpoint, {x}, was not saved: {a}", "最后一个检查点 {x} 未能保存：{a}"],
  ["checkpoint {x} is damaged: {a}; falling back to {y}", "检查点 {x} 已损坏：{a}；回退到 {y}"],
  [
    "checkpoint {x} is damaged: {a}; there is no other, so it starts afresh",
    "检查点 {x} 已损坏：{a}；没有其他检查点，将从头开始",
  ],
  ["checkpoint {x} is damaged: {a}", "检查点 {x} 已损坏：{a}"],
  ["worker {n}'s part: {x} does not match its checksum", "实例 {n} 的部分：{x} 与其校验和不符"],
  ["worker {n}'s part: {x} is missing", "实例 {n} 的部分：缺少 {x}"],
  [
    "{a}; every worker must mark a checkpoint, unless one gives --alone",
    "{a}；每个实例都须标记检查点，除非其中一个使用了 --alone",
  ],
  ["no part came from worker {x}", "未收到实例 {x} 的部分"],
  ["no part came from workers {x}", "未收到实例 {x} 的部分"],
  ["its attempt's loss was not a number", "其所在轮次的损失不是数字"],
  [
    'a name has 1 to 128 bytes, does not begin with a dot, and has no "/", "@" or control character',
    "名称须为 1 至 128 字节，不以点开头，且不含“/”、“@”或控制字符",
  ],
  [
    'what it left unmarked in {x} is not kept; save into a folder there, and then run "berth-job checkpoint NAME"',
    "{x} 中未标记的内容不会保留；请保存到其中的文件夹，再运行 berth-job checkpoint NAME",
  ],
  ["no worker wrote a file into it", "没有实例向其中写入文件"],
  [
    "{x} was changed after the marker; finish and close every file first",
    "{x} 在标记之后被修改；请先写完并关闭所有文件",
  ],
  [
    "{x}'s checkpoints would pass the limit of {y}; remove some, or ask an administrator to raise checkpoint_quota",
    "{x} 的检查点将超过 {y} 的上限；请删除一些，或请管理员提高 checkpoint_quota",
  ],

  // Volumes
  [
    'this would pass the quota of volume {x}, which holds {a}; delete files with "berth volume delete", or ask an administrator for more',
    "这会超出存储卷 {x} 的配额（{a}）；请删除文件，或请管理员提高配额",
  ],
  [
    'volume {x} is over its quota, with {a}, so no job that can write to it will start; delete files with "berth volume delete", or ask an administrator for more',
    "存储卷 {x} 已超出配额（{a}），可写入它的作业无法启动；请删除文件，或请管理员提高配额",
  ],
  ["{n} of its {m} files", "已有 {n} 个文件，上限 {m}"],
  [
    'there is no volume "{x}" that is open to {y}; see "berth volume ls"',
    "{y} 没有可用的存储卷“{x}”",
  ],
  [
    "the name {x} is taken, and names are the whole site's; try {y}",
    "名称 {x} 已被占用（名称在全站唯一）；可以试试 {y}",
  ],
  ["{x} exists; delete it, or choose another name", "{x} 已存在；请先删除，或换一个名称"],
  ["it was cancelled", "已取消"],

  // Apps
  ["the environment {x} is starting", "开发环境 {x} 正在启动"],
  ["{x} is starting", "{x} 正在启动"],
  [
    "{x} ended with exit code {n}; open it again to retry",
    "{x} 已退出，退出码为 {n}；再次打开即可重试",
  ],
  [
    "{x} needs the program {y}, which neither the image nor the site's tools have; install it yourself, as with pip, or ask an administrator to run {a}",
    "{x} 需要程序 {y}，但镜像和站点工具目录中都没有；请自行安装（例如用 pip），或请管理员运行 {a}",
  ],

  // Checks and quarantine
  ["waits for {x} to leave quarantine", "等待 {x} 解除隔离"],
  ["{a}; in quarantine: {x}", "{a}；隔离中：{x}"],
  ["node {x} is in quarantine: {a}", "节点 {x} 已被隔离：{a}"],
  ["card {x} of node {y} is in quarantine: {a}", "节点 {y} 的卡 {x} 已被隔离：{a}"],
  [
    "card {x} of node {y} is in quarantine, and with it the node: {a}",
    "节点 {y} 的卡 {x} 已被隔离，节点随之停用：{a}",
  ],
  ["no reason was given", "未说明原因"],
  ["preflight: {a}", "启动前检测：{a}"],
  ["after the failure: {a}", "故障后检测：{a}"],
  ["asked for by {x}: {a}", "{x} 发起的检测：{a}"],
  ["the command waits for the checks", "命令等待检测完成"],
  ["no fault was found", "未发现故障"],
  ["a check failed: {a}", "检测未通过：{a}"],
  ["{a}; between {x} and {y}: {b}", "{a}；{x} 与 {y} 之间：{b}"],
  ["{a}; of card {x} on node {y}: {b}", "{a}；节点 {y} 的卡 {x}：{b}"],
  ["{a}; on node {x}: {b}", "{a}；节点 {x}：{b}"],
  ["{a}; {n} more: {b}", "{a}；另有 {n} 项：{b}"],
  ["burn of card {x} on node {y}: {a}", "GPU 压力测试，节点 {y} 的卡 {x}：{a}"],
  ["burn on node {x}: {a}", "GPU 压力测试，节点 {x}：{a}"],
  ["burn: {a}", "GPU 压力测试：{a}"],
  ["bandwidth, round {n}, between {x} and {y}: {a}", "带宽第 {n} 轮，{x} 与 {y} 之间：{a}"],
  ["bandwidth, round {n}, on node {x}: {a}", "带宽第 {n} 轮，节点 {x}：{a}"],
  ["bandwidth: {a}", "带宽：{a}"],
  ...Object.entries(OUTCOMES).flatMap(([english, chinese]): Pattern[] => [
    [`${english} at {n} to {m} {x}`, `${chinese}，{n} 至 {m} {x}`],
    [`${english} at {n} {x}, {a}`, `${chinese}，{n} {x}，{a}`],
    [`${english} at {n} {x}`, `${chinese}，{n} {x}`],
    [`${english}, {a}`, `${chinese}，{a}`],
    [english, chinese],
  ]),
  [
    "it will keep off node {x}, though that is not shown to be faulty",
    "此作业将避开节点 {x}，但尚未证实该节点有故障",
  ],
  ["burn", "GPU 压力测试"],
  ["bandwidth", "带宽"],
  ["sensors", "传感器"],
  ["simulated cards have no burn", "模拟的卡不做压力测试"],
  ["the node has no CUDA driver", "节点上没有 CUDA 驱动"],
  ["{x} of memory tested", "已测试 {x} 显存"],
  ["a job has it", "正被作业占用"],
  ["{n} of its {m} threads computed a wrong result", "{m} 个线程中有 {n} 个算出了错误结果"],
  ["it did not finish within {x}", "未在 {x} 内完成"],
  ["{x} of what its peers reach", "仅为同类的 {x}"],

  // Why a job waits
  ["{a}; having lost hardware, it is at the front of the queue", "{a}；因硬件故障，已排在队首"],
  [
    "{a}; having lost hardware, it keeps the room of {n} of its workers until {x}",
    "{a}；因硬件故障，其 {n} 个实例的资源保留至 {x}",
  ],
  [
    'waits for room beside the spare nodes of pool "{x}", which are kept for jobs that lose hardware',
    "等待资源池“{x}”中备用节点以外的资源；备用节点留给遇到硬件故障的作业",
  ],
  ['it would need the spare nodes of pool "{x}"', "需要占用资源池“{x}”的备用节点"],
  [
    'it would need the spare nodes of pool "{x}" (it could with --preemptible)',
    "需要占用资源池“{x}”的备用节点（加上 --preemptible 即可运行）",
  ],
  ["waits for {a}; other people's pods use {b}", "等待 {a}；其他 Pod 占用了 {b}"],
  [
    "waits for {a}, with {n} free but not together where it fits",
    "等待 {a}，当前空闲 {n}，但过于分散",
  ],
  ["waits for {a}, with {n} free", "等待 {a}，当前空闲 {n}"],
  ["waits for its turn", "等待调度"],
  ['waits for its turn in pool "{x}": {a}', "在资源池“{x}”中等待：{a}"],
  ["waits for its turn: {a}", "等待调度：{a}"],
  ["waits for its begin time, {x}", "等待设定的开始时间 {x}"],
  ["waits for the preempted jobs in its place to leave", "等待被抢占的作业退出"],
  ['waits for the end of the maintenance "{x}", which it would overlap', "等待维护“{x}”结束"],
  [
    'waits for nodes that are cordoned or unavailable; see "berth node ls"',
    "等待已封锁或不可用的节点",
  ],
  ["waits for room on the server's disk, which is full", "等待服务器磁盘腾出空间（磁盘已满）"],
  ["waits for the image {x}", "等待镜像 {x}"],
  ["waits for another task of its array to end", "等待同一数组的其他任务结束"],
  ["waits for no other job now", "已不再等待其他作业"],
  ["its delay has begun to count", "延迟已开始计时"],
  ["submitted held", "提交时即挂起"],
  [
    'can never start, since job {n} did not end as its dependency asks; stop it, or change that with "scontrol update"',
    "作业 {n} 的结束方式不满足依赖，因此永远无法开始；请停止它，或用“scontrol update”修改依赖",
  ],
  ["job {n} did not end as its dependency asks", "作业 {n} 的结束方式不满足依赖"],
  ["waits for job {n} to end", "等待作业 {n} 结束"],
  ["waits for job {n} to succeed", "等待作业 {n} 成功"],
  ["waits for job {n} to fail", "等待作业 {n} 失败"],
  ["waits for job {n}", "等待作业 {n}"],
  ["waits for {a}: {b}", "等待 {a}：{b}"],
  [
    "waits behind job {n}, which {a} and needs the room",
    "排在作业 {n} 之后，后者{a}且需要这些资源",
  ],
  ["was put first by an administrator", "已被管理员置顶"],
  ["has lost hardware", "遇到了硬件故障"],
  ["has a higher priority", "优先级更高"],
  ["is ahead of it", "排位靠前"],
  ["is held until it is released", "已挂起，解除后才会开始"],
  ["is held until an administrator releases it", "已挂起，管理员解除后才会开始"],
  ["has room to start", "资源已就绪"],
  [
    "starts once the jobs that are stopped to make room for it have left",
    "被抢占的作业退出后即开始",
  ],
  ["asks for more than any node now has", "申请的资源超过了目前任何节点的容量"],
  ["cannot start under the present quotas: {a}", "按当前配额无法开始：{a}"],
  ["{a} can never run: {b}; {x}", "{a} 永远无法运行：{b}；{x}"],
  ["{a} can never run: {b}", "{a} 永远无法运行：{b}"],
  [
    "{a} is using {n} of its guaranteed {m}, and the rest is in use or guaranteed to others",
    "{a}已用 {n}，保障量为 {m}，其余已被占用或保障给他人",
  ],
  ["{a} is using {n} of its {m}", "{a}已用 {n}，上限 {m}"],
  ["{a} is running {n} of its {m} jobs", "{a}正在运行 {n} 个作业，上限 {m}"],
  ["{n} of its {m}", "已用 {n}，上限 {m}"],
  ["{a} has a limit of {b}", "{a}的上限为 {b}"],
  ["{n} is left beside the {m} kept for others' guarantees", "为他人保障 {m} 后仅剩 {n}"],
  ["the largest node has {n}", "最大的节点只有 {n}"],
  ['the largest node in pool "{x}" has {n}', "资源池“{x}”中最大的节点只有 {n}"],
  ["the nodes have {n} in all, and the largest has {m}", "节点共有 {n}，最大的有 {m}"],

  // What happened to it
  ["submitted by {x}", "由 {x} 提交"],
  ["placed on {x} with {y}", "分配到 {x}，使用 {y}"],
  ["placed on {x}", "分配到 {x}"],
  ["the command started", "命令已启动"],
  ["stopped by {x}", "由 {x} 停止"],
  ["restarted by {x}", "由 {x} 重启"],
  ["held by {x}", "由 {x} 挂起"],
  ["released by {x}", "由 {x} 解除挂起"],
  ["put first by {x}", "由 {x} 置顶"],
  ["queued again", "重新排队"],
  ["queued again, at the front", "重新排在队首"],
  ["queued again, in its old place", "按原位置重新排队"],
  ["queued to retry; {x}", "排队重试；{x}"],
  ["preempted for job {n}", "被作业 {n} 抢占"],
  [
    "room is kept for it as it comes free, so smaller jobs cannot delay it",
    "已为其预留陆续空出的资源，小作业不会再耽误它",
  ],
  ["the jobs that it waited for have ended", "所等待的作业已结束"],
  ["shared with the group {x}, to view", "已共享给用户组 {x}，可查看"],
  ["shared with the group {x}, to operate", "已共享给用户组 {x}，可操作"],
  ["no longer shared with the group {x}", "已取消共享给用户组 {x}"],
  ["worker {n}: {a}", "实例 {n}：{a}"],
  ["exited with code {n}", "已退出，退出码 {n}"],
  ["exited with code {n} ({x})", "已退出，退出码 {n}（{x}）"],
  [
    'exited with code 127, a shell\'s "command not found"; see its log',
    "已退出，退出码 127，即找不到命令；请查看日志",
  ],
  ["killed by signal {n} ({x})", "被信号 {n}（{x}）终止"],
  [
    "kept {n} of a shared GPU's memory, though its slice is {m}, in forms that cannot be refused, such as kernels' code; ask for more with --gpu-memory, or for a whole GPU",
    "以无法拒绝的方式（如内核代码）持续占用共享 GPU 的 {n} 显存，而其切片只有 {m}；请用 --gpu-memory 申请更多，或申请整张 GPU",
  ],
  [
    "ran out of memory at its limit of {n}; ask for more with {x}",
    "内存达到上限 {n} 而被终止；可用 {x} 申请更多",
  ],
  [
    "reached its time limit of {n}; ask for more with --time",
    "达到时限 {n}；可用 --time 申请更长时间",
  ],
  ["node {x} stopped answering", "节点 {x} 失去响应"],
  ["card {x} of node {y} is lost: {a}", "节点 {y} 的显卡 {x} 已失效：{a}"],
  ["it had an uncorrected ECC error", "出现了未纠正的 ECC 错误"],
  ["it stopped answering", "失去响应"],
  ["it restarted", "发生了重启"],

  // Health
  ["it has fallen off the bus", "已掉卡"],
  ["it needs a reset", "需要重置"],
  ["it has had {n} uncorrected ECC {x}", "出现过 {n} 次未纠正的 ECC 错误"],
  ["it reported Xid error {n}", "报告了 Xid 错误 {n}"],
  ["it has reached {n} °C, at which it slows down", "温度达到 {n} °C，正在降频"],
  ["server", "服务器"],
  ["database", "数据库"],
  ["scheduler", "调度器"],
  ["engine", "引擎"],
  ["agents", "节点代理"],
  ["readings", "监控数据"],
  ["containers", "容器"],
  ["disk", "磁盘"],
  ["berthd {x}, up for {y}", "berthd {x}，已运行 {y}"],
  ["it answered in {n} ms", "响应时间 {n} 毫秒"],
  ["{n} running and {m} waiting", "{n} 个运行中，{m} 个排队中"],
  ["{n} of {m} connected, and {x} sending readings", "已连接 {n} / {m}，其中 {x} 个在上报数据"],
  ["they take {n} of {m}", "占用 {n}，上限 {m}"],

  // Datasets
  ["there is a dataset {x} already; choose another name", "数据集 {x} 已存在，请换一个名称"],
  ['there is no dataset "{x}"; {y}', "数据集“{x}”不存在"],
  [
    "the dataset {x} has no version {n}; its latest is {m}",
    "数据集 {x} 没有版本 {n}，最新版本是 {m}",
  ],
  ["the dataset {x} has no /{y}", "数据集 {x} 中没有 /{y}"],
  ["the dataset {x} is still being listed; {y}", "数据集 {x} 仍在扫描"],
  ["the dataset {x} could not be listed; {y}", "数据集 {x} 扫描失败"],
  ["{x} is being listed; wait for that to end", "{x} 正在扫描，请等待其结束"],
  [
    "you may not use the dataset {x}; ask {y} with {z}",
    "你无权使用数据集 {x}，请在数据集页面向 {y} 申请",
  ],
  ["job {n} uses the dataset {x}; let it end first", "作业 {n} 正在使用数据集 {x}，请等待其结束"],
  ["one of its datasets has been removed; submit it anew", "它的一个数据集已被删除，请重新提交"],
  [
    '"{x}" is not DATASET:PATH or DATASET@VERSION:PATH, such as {y}',
    "“{x}”不是“数据集:路径”或“数据集@版本:路径”的形式，例如 {y}",
  ],
  ["source {x}: {a}", "数据源 {x}：{a}"],
  [
    "it is in none of the server's shares; put the files in a volume, or have an administrator add its folder to dataset_roots",
    "它不在服务器的任何共享文件夹中；请将文件放入存储卷，或请管理员将其加入 dataset_roots",
  ],
  ["cannot list {x}: {a}", "无法扫描 {x}：{a}"],
  ["uid {n} cannot open the folder: No such file or directory", "文件夹不存在"],
  ["uid {n} cannot open the folder: Permission denied", "uid {n} 无权打开该文件夹"],
  [
    "{x} is not among the hosts that sources may be on; ask an administrator to allow it",
    "{x} 不在数据源允许的主机之列，请联系管理员",
  ],
  ["the bucket has no keys that start with {x}", "存储桶中没有以 {x} 开头的对象"],
  [
    "two sources have {x}; give each a folder of its own",
    "两个数据源都有 {x}，请为它们各指定一个文件夹",
  ],
  ["{x}: the owner cannot read it", "{x}：所有者无权读取"],
  ["{x}: the link leads out of the source", "{x}：链接指向数据源之外"],
  ["cannot evict {x}: {a}", "无法清除 {x} 的缓存：{a}"],
  ["it is pinned, or another dataset of the same files is", "它（或文件相同的另一个数据集）已固定"],
  ["a job on node {x} is reading it, or waiting to", "节点 {x} 上有作业正在读取或等待读取它"],
  ["the dataset cache of node {x} stopped", "节点 {x} 的数据集缓存已停止"],
  [
    'a read of the dataset {x} failed: {a}; "berth dataset refresh {y}" makes a version of what is there now',
    "读取数据集 {x} 失败：{a}；刷新 {y} 可按当前内容生成新版本",
  ],
  ["a read of the dataset {x} failed: {a}", "读取数据集 {x} 失败：{a}"],

  // Refusals
  ["the user name or the password is wrong", "用户名或密码错误"],
  [
    "there have been too many wrong passwords; try again in {n} s, or use a token",
    "密码错误次数过多，请 {n} 秒后重试，或使用令牌",
  ],
  ["the token is wrong or was revoked; {x}", "令牌错误或已被吊销"],
  [
    "the link is wrong, used or too old; {x}",
    "链接错误、已使用或已过期，请用 berth console 重新获取",
  ],
  ["it is missing or wrong", "未填写或不正确"],
  ["only an administrator can do this", "只有管理员可以执行此操作"],
  ["there is no job {n}; {x}", "作业 {n} 不存在"],

  // Parts of the above
  ["a job with {a}", "需要 {a} 的作业"],
  ["this job", "此作业"],
  ['{a} in pool "{x}"', "{a}（资源池“{x}”）"],
  ['user "{x}"', "用户“{x}”"],
  ['group "{x}"', "用户组“{x}”"],
  ["the site", "本站点"],
  ["{n} workers of {a}", "{n} 个实例，每个 {a}"],
  ["{n} GPU", "{n} 张 GPU"],
  ["{n} GPUs", "{n} 张 GPU"],
  ["{n} CPU", "{n} 个 CPU"],
  ["{n} CPUs", "{n} 个 CPU"],
  ["{n} of memory", "{n} 内存"],
  ["{x} is working on {y}", "{x} 正在处理 {y}"],
  ["{x} has changed since you read it; read it again", "{x} 在你读取之后已被修改，请重新读取"],
  ["images that the project lacks: {x}", "项目中没有的图片：{x}"],
  ["images that keep the labels that they had: {x}", "保留原有标注的图片：{x}"],
  ["images that somebody is working on, left as they are: {x}", "有人正在处理而未改动的图片：{x}"],
  ["shapes with no area in their image, left out: {x}", "在图片内没有面积而略过的形状：{x}"],
  ["crowds, left out: {x}", "略过的群体标注：{x}"],
  ["masks and polygons that became boxes: {x}", "转为矩形框的掩码和多边形：{x}"],
  ["labels of a kind that this format lacks, left out: {x}", "此格式不支持而略过的标注：{x}"],
  ["{n} of GPU memory", "{n} 显存"],
  ["{n} of disk", "{n} 磁盘"],
];

const HOLE = /\{([a-z])\}/g;
/* A pattern's cost grows with the square of the length, and no sentence of the server's is longer. */
const LENGTH_MAX = 400;

const RULES = PATTERNS.map(([english, chinese]) => {
  const source = english
    .replace(/[.()]/g, "\\$&")
    .replace(
      HOLE,
      (_, name: string) => `(?<${name}>${"nm".includes(name) ? "\\d[\\w.]*" : ".+?"})`,
    );
  return { pattern: new RegExp(`^${source}$`), chinese };
});

export function translateSentence(sentence: string): string {
  for (const { pattern, chinese } of sentence.length <= LENGTH_MAX ? RULES : []) {
    const found = pattern.exec(sentence);
    if (found) {
      return chinese.replace(HOLE, (_, name: string) => {
        const part = found.groups?.[name] ?? "";
        return "abc".includes(name) ? translateSentence(part) : part;
      });
    }
  }
  return sentence;
}
