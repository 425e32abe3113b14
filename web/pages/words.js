// Everything that the pages say, in English and in Chinese. `r` is a rule set.

const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
const listed = (items) => new Intl.ListFormat(document.documentElement.lang).format(items);

const WORDS = {
  en: {
    sheet: { ...LABELS },
    title: "Decrypto",
    otherLanguage: "中文",
    reconnecting: "The server is not answering. Trying again…",
    errors: {
      no_seat:
        "This link leads to no seat. Check that it was copied whole. If it was, the host has made a new link or given the seat away.",
      already_seated:
        "You already have a seat in this game. Send this link to your friend, who must open it in another browser.",
      taken: "Somebody has already taken this seat. If it was you, use the browser that you took it in.",
      full: "The server has all the games that it can hold. Please try again in a few minutes.",
      too_often: "Too many requests have come from here. Please try again later.",
      no_id:
        "This link has no valid participant ID: it has none, or only an example or a placeholder. Please open the study from the site that recruited you. If this happens again, tell the researcher.",
      two_ids:
        "This link has two different participant IDs, so your work could not be credited to you. Please tell the researcher.",
      not_offered: "The server no longer offers that. Reload the page.",
      illegal: "The rules do not allow that move.",
      other: "The server refused that. Reload the page and try again.",
    },

    howToPlay: "How to play",
    keywordsRule: (r) => `A team shares ${r.slots} secret keywords, in slots numbered from 0 to ${r.slots - 1}.`,
    codeRule: (r) =>
      `Each round one of the team, the encoder, sees a secret code of ${count(r.code_length, "slot")}, and gives a clue for each slot's keyword, in order.`,
    example: ["piano", "winter", "ocean", "bread", "doctor", "train"],
    exampleClues: ["keys", "snow", "wave", "toast"],
    exampleText: (code, clues) => `With these keywords, the code ${code} might be sent as ${clues.join(", ")}.`,
    decodeRule:
      "The encoder's partner sees the keywords, and decodes: puts each clue in its slot. A wrong code is a miscommunication.",
    interceptRule: (r) =>
      `${r.intercept_in_first_round ? "An" : "From round 2, an"} opponent tries too, without the keywords, by comparing the clues with those of earlier rounds. A right code is an interception. Then the code is shown to all.`,
    advice: "So a good clue is clear to your partner, and unlike the clues that its keyword has had before.",
    endRule: (r) =>
      r.players === 4
        ? `A team wins with ${count(r.tokens, "interception")}${r.pools_tokens ? " (the other team's miscommunications count too)" : ""}, and loses with ${count(r.tokens, "miscommunication")}. In a tie, or after round ${r.rounds}, points decide: interceptions minus miscommunications.${r.keyword_tiebreak ? " If that is level too, each team guesses the other's keywords." : ""}`
        : `Red is a pair, and blue a lone interceptor. Blue wins on ${r.pools_tokens ? `${r.tokens} interceptions and miscommunications in all` : `${count(r.tokens, "interception")} or ${count(r.tokens, "miscommunication")}`}. Red wins by lasting ${count(r.rounds, "round")}.`,
    clueRule: (r) =>
      `A clue is a word or a short phrase about the keyword's meaning. It may not hold any of your keywords${r.bans_characters ? " or, in Chinese, any of their characters" : ""}${r.clues_repeat ? "" : ", or repeat one of your team's clues"}.`,
    onlyRule: {
      decoder: "You are that partner. The clues were given earlier, and you see the right code after each answer.",
      interceptor: "You are that opponent. The clues were given earlier, and you see the right code after each answer.",
    },

    pitch: "Pass a secret code to your partner in clues that your opponents cannot crack.",
    newGame: "New game",
    unfinished: "Your unfinished games",
    lastGame: "Your last game",
    forget: "Remove",
    wordsIn: "Keywords in",
    rules: "Rules",
    ruleSummary: (r) => `${r.players === 4 ? "2 v 2" : "2 v 1"}, ${count(r.rounds, "round")}`,
    aboutRules: (r) =>
      [
        r.players === 4 ? "Both teams give clues and intercept." : "A pair must outlast a lone interceptor.",
        !r.encoder_alternates && "Roles are fixed.",
        r.clues_repeat ? "Clues may repeat." : "No clue may repeat.",
        r.pools_tokens && "Interceptions and misreadings add up.",
        r.keyword_tiebreak && "Naming the keywords breaks a tie.",
      ]
        .filter(Boolean)
        .join(" "),
    agents: {
      expert: "Trained to give broad attributes, such as “metal” or “loud”. It is the best reader and interceptor.",
      broad: "Gives broad attributes as clues, such as “metal” or “loud”, which it finds by search.",
      written: "Gives clues like a person's. A language model wrote them in advance.",
      embedding: "Gives words close in meaning to the keyword. It is plain, and easy to intercept.",
      pragmatic: "Gives related words, but avoids those that resemble its earlier clues.",
      stranger: "Plays like embedding, with word associations from another model.",
      random: "Gives clues and guesses at random. Nobody can read it.",
      cipher: "Uses a private code that only its own copy can read.",
    },
    hostsAgent: "An agent that the host has added.",
    yourSeat: "Your seat",
    partner: "Partner",
    opponents: "Opponents",
    friends: "Keep seats for friends",
    friendsNote: "You get a link for each. Agents fill the other seats.",
    yourPartner: "your partner",
    anOpponent: "an opponent",
    duty: {
      first: "encodes first",
      second: "decodes first",
      encoder: "encodes",
      decoder: "decodes",
      interceptor: "intercepts",
    },
    start: "Start the game",
    invited: "You are invited to a game",
    takeSeat: "Take the seat",
    invite: "Send each friend a link",
    inviteNote: "A link seats the first person who takes it. Your own address is your seat: keep it to yourself.",
    localNote: "This address works on this computer only. The host can let others in with --host.",
    copy: "Copy",
    copied: "Copied",
    notCopied: "Not copied. The link is selected, so that you can copy it yourself.",
    friendLeft: "Has a friend left?",
    giveSeat: { invitation: "New link", agent: "Let an agent play" },
    unseat: (seat) => `The friend who plays ${seat} will lose the seat. Go on?`,

    round: (round, rounds) => `Round ${round} of ${rounds}`,
    tieBreak: "Tie-break",
    gameOf: (game, games) => `Game ${game} of ${games}`,
    youAre: (seat) => `You are ${seat}`,
    you: "you",
    friend: "a friend",
    yourTeam: "your team",
    yourKeywords: "Your team's keywords",
    notes: "Note sheet",
    notesNote: "Each past clue stands under the slot that it was given for.",
    waiting: (seats) => `Waiting for ${listed(seats)}…`,
    stalled: "An agent is not answering. The server keeps trying, and your moves are safe.",
    tasks: {
      encoder: "Give your clues",
      decoder: "Decode your partner's clues",
      interceptor: "Intercept the other team's code",
      keyword_guesser: "Tie-break: name their keywords",
    },
    hints: {
      encoder: (code) => `Your secret code is ${code}. Everyone will see the clues, in this order.`,
      decoder: () => "Which keyword does each clue point to? No keyword is meant twice.",
      interceptor: () =>
        "These are their earlier clues for each slot. Where does each new one belong? No slot is meant twice.",
      keyword_guesser: () => "These were their clues for each slot. The team with more keywords right wins.",
    },
    clueFor: (number) => `Clue ${number}, for`,
    nothingYet: "no clue yet",
    send: { encoder: "Send clues", decoder: "Send guess", interceptor: "Send guess", keyword_guesser: "Send keywords" },
    sending: "Sending…",
    movedElsewhere: "That move was already made in another tab or browser. What you entered here was not used.",
    faults: {
      empty: () => "Write a clue here.",
      too_long: () => "A clue has at most 64 characters.",
      keyword: (keyword) => `A clue may not hold your keyword “${keyword}”.`,
      character: (keyword) => `A clue may not share a character with your keyword “${keyword}”.`,
      repeated_clue: () => "Your team has already used this clue.",
    },
    unanswered: "Choose a slot for every clue.",
    twice: (slot) => `Slot ${slot} is chosen twice. Each clue has a slot of its own.`,

    lastRound: (round) => `Round ${round}`,
    read: (ours) => (ours ? "Your team read its code." : "The other team read its code."),
    misread: (ours) => (ours ? "Your team misread its code." : "The other team misread its code."),
    intercepted: (ours) => (ours ? "It was intercepted!" : "Your side intercepted it!"),
    safe: (ours) => (ours ? "It was not intercepted." : "Your side did not intercept it."),
    forfeited: (ours) => `${ours ? "Your" : "The other"} team gave no legal clues, and forfeited the turn.`,
    answer: (right) => (right ? "You were right." : "That was not the code."),
    result: { won: "You won", lost: "You lost", drawn: "A draw" },
    teams: { red: "Red", blue: "Blue" },
    teamLabel: (team, ours) => `${team}${ours ? " (your side)" : ""}:`,
    whyPoints: (early) =>
      `${early ? "Both teams earned a win in the same round" : "Neither team had won outright after the last round"}, so points were counted: a team's interceptions minus its miscommunications.`,
    reasons: {
      interceptions: ({ winner, rules }) => `${winner} won by intercepting ${count(rules.tokens, "code")}.`,
      miscommunications: ({ winner, loser, rules }) =>
        `${winner} won because ${loser} misread ${rules.tokens} of its own codes.`,
      tokens: ({ winner, loser, rules }) =>
        `${winner} won because its interceptions and ${loser}'s miscommunications came to ${rules.tokens}.`,
      survival: ({ winner, rules }) => `${winner} won by lasting ${count(rules.rounds, "round")}.`,
      points: ({ winner }) => `${winner} had more, and won.`,
      keywords: ({ winner, loser }) => `Those were equal. ${winner} won by naming more of ${loser}'s keywords.`,
      draw: ({ rules }) =>
        `Those were equal${rules.keyword_tiebreak ? ", and both teams named as many keywords" : ""}.`,
    },
    counts: {
      interceptions: (number) => count(number, "interception"),
      miscommunications: (number) => count(number, "miscommunication"),
      points: (number) => `${number < 0 ? "−" : ""}${count(Math.abs(number), "point")}`,
      keywords: (number, slots) => `named ${number} of ${slots} keywords`,
    },
    comma: ", ",
    space: " ",
    score: (right, turns) => `You got ${right} of ${turns} right`,
    review: "Review",
    reviewNote: "Now that the keywords are out, see what each clue meant and how it was read.",
    playAgain: "Play again",

    consent: "Before you begin",
    agree: "I agree, and want to take part",
    decline: "I do not agree",
    next: "Continue",
    endings: { done: "Thank you for taking part", declined: "You have declined", full: "This study is full" },
    nothingStored: "Nothing about you has been stored.",
    alreadyAgreed:
      "You had already agreed in another tab or browser, so your participant ID and any answers are stored. You can stop here. To have them deleted, contact the researcher.",
    studyFull: "It has all the participants that it needs for now. Nothing about you has been stored.",
    withdraw:
      "Please go back to the site that recruited you, and withdraw from this study there. On Prolific, return your submission.",
    readAgain: "Read the consent text again",
    goOn: "Go on with the study after all",
    code: "Your completion code is",
    otherCode: "Enter this code on the site that recruited you:",
    finish: "Complete the study",
    leave: "Leave the study",
  },

  zh: {
    sheet: {
      red: "红队",
      blue: "蓝队",
      encoder: "加密者",
      decoder: "解密者",
      interceptor: "拦截者",
      interceptions: "拦截",
      miscommunications: "误传",
      round: "回合",
      clues: "线索",
      code: "密码",
      decode: "解密",
      intercept: "拦截",
      secret: "保密",
      forfeited: "已弃权",
      forfeit: "弃权",
      conceded: "判给对方",
      illegal: "不合规则",
      noClues: "还没有线索。",
      noInterception: "本回合不能拦截",
      nothingToGuess: "没有可猜的线索",
      onlyIntercepts: "这一方只负责拦截。",
      named: (team) => `加赛：${team}猜的关键词`,
      notNamed: (team) => `加赛：${team}弃权`,
    },
    title: "截码战",
    otherLanguage: "English",
    reconnecting: "服务器没有响应，正在重试……",
    errors: {
      no_seat: "这个链接没有对应的座位，请检查是否复制完整。如果链接完整，那是主持人换了新链接，或把座位让给了别人。",
      already_seated: "你在这一局里已经有座位了。请把这个链接发给朋友，让对方用另一个浏览器打开。",
      taken: "这个座位已经有人了。如果是你，请用入座时的浏览器打开。",
      full: "服务器上的对局已满，请过几分钟再试。",
      too_often: "请求过于频繁，请稍后再试。",
      no_id:
        "链接里没有有效的参与者编号：编号缺失，或者只是示例或占位符。请从招募你的网站进入本研究；如果仍然如此，请告知研究人员。",
      two_ids: "链接里有两个不同的参与者编号，无法确认你的身份。请告知研究人员。",
      not_offered: "服务器已不再提供这个选项，请刷新页面。",
      illegal: "这一步不合规则。",
      other: "服务器拒绝了请求，请刷新页面再试。",
    },

    howToPlay: "玩法",
    keywordsRule: (r) => `每队有 ${r.slots} 个保密的关键词，编号从 0 到 ${r.slots - 1}。`,
    codeRule: (r) =>
      `每回合，队里的加密者会看到一组由 ${r.code_length} 个编号组成的密码，并按顺序为对应的关键词各给一条线索。`,
    example: ["钢琴", "冬天", "大海", "面包", "医生", "火车"],
    exampleClues: ["黑白键", "雪人", "波浪", "早餐"],
    exampleText: (code, clues) => `例如，用这些关键词，密码 ${code} 可以说成：${clues.join("、")}。`,
    decodeRule: "队友看着关键词解密，判断每条线索指的是几号。猜错密码，记一次误传。",
    interceptRule: (r) =>
      `${r.intercept_in_first_round ? "" : "从第 2 回合起，"}对手也来猜：他看不到关键词，只能对照以往的线索。猜中密码，记一次拦截。随后公布密码。`,
    advice: "所以，好线索要让队友一看就懂，又不能太像这个关键词以往的线索。",
    endRule: (r) =>
      r.players === 4
        ? `拦截 ${r.tokens} 次获胜${r.pools_tokens ? "（对方的误传也计入）" : ""}，误传 ${r.tokens} 次落败。若难分胜负，或打满 ${r.rounds} 回合，则拦截数减误传数较高的一队获胜。${r.keyword_tiebreak ? "若仍相同，双方互猜关键词。" : ""}`
        : `红队两人，蓝队一人，只负责拦截。${r.pools_tokens ? `拦截与误传合计 ${r.tokens} 次` : `出现 ${r.tokens} 次拦截或 ${r.tokens} 次误传`}，蓝队获胜；撑过 ${r.rounds} 回合，红队获胜。`,
    clueRule: (r) =>
      `线索是与关键词含义有关的词或短语，不能包含本队的关键词${r.bans_characters ? "或其中的任何一个汉字" : ""}${r.clues_repeat ? "" : "，也不能与本队用过的线索重复"}。`,
    onlyRule: {
      decoder: "你就是这位队友。线索是事先给好的，每次作答后会公布正确的密码。",
      interceptor: "你就是这位对手。线索是事先给好的，每次作答后会公布正确的密码。",
    },

    pitch: "用暗语把密码传给队友，别让对手听懂。",
    newGame: "新对局",
    unfinished: "尚未结束的对局",
    lastGame: "上一局",
    forget: "移除",
    wordsIn: "关键词语言",
    rules: "规则",
    ruleSummary: (r) => `${r.players === 4 ? "二对二" : "二对一"}，${r.rounds} 回合`,
    aboutRules: (r) =>
      [
        r.players === 4 ? "两队都要给线索，也都要拦截。" : "两人一队，对抗一名拦截者。",
        !r.encoder_alternates && "角色固定。",
        r.clues_repeat ? "线索可以重复。" : "线索不能重复。",
        r.bans_characters && "线索不能含关键词里的字。",
        r.pools_tokens && "拦截与误传合并计数。",
        r.keyword_tiebreak && "平局时互猜关键词。",
      ]
        .filter(Boolean)
        .join(""),
    agents: {
      expert: "用“金属”“响亮”这类宽泛的特征作线索，经过训练，解密和拦截都最强。",
      broad: "用“金属”“响亮”这类宽泛的特征作线索，靠搜索来挑选。",
      written: "给出的线索像真人写的，由语言模型事先写好。",
      embedding: "用与关键词意思相近的词作线索，直白，容易被拦截。",
      pragmatic: "用相关的词作线索，但会避开与以往线索相似的词。",
      stranger: "玩法与 embedding 相同，但词语联想来自另一个模型。",
      random: "随机给线索、随机猜，谁也看不懂。",
      cipher: "使用一套只有它自己才看得懂的暗号。",
    },
    hostsAgent: "主持人添加的电脑玩家。",
    yourSeat: "你的座位",
    partner: "队友",
    opponents: "对手",
    friends: "给朋友留座位",
    friendsNote: "每个座位会生成一个链接，其余座位由电脑玩家担任。",
    yourPartner: "你的队友",
    anOpponent: "对手",
    duty: { first: "先加密", second: "先解密", encoder: "加密", decoder: "解密", interceptor: "拦截" },
    start: "开始对局",
    invited: "有人邀请你加入对局",
    takeSeat: "入座",
    invite: "把链接发给朋友",
    inviteNote: "每个链接只能让一个人入座。你自己的网址就是你的座位，请不要外传。",
    localNote: "这个地址只能在本机打开。主持人可以用 --host 让其他设备加入。",
    copy: "复制",
    copied: "已复制",
    notCopied: "没能复制。链接已选中，请手动复制。",
    friendLeft: "有朋友离开了？",
    giveSeat: { invitation: "换新链接", agent: "交给电脑玩家" },
    unseat: (seat) => `${seat} 的朋友将失去这个座位。要继续吗？`,

    round: (round, rounds) => `第 ${round} 回合，共 ${rounds} 回合`,
    tieBreak: "加赛",
    gameOf: (game, games) => `第 ${game} 局，共 ${games} 局`,
    youAre: (seat) => `你是${seat}`,
    you: "你",
    friend: "朋友",
    yourTeam: "你的队伍",
    yourKeywords: "本队的关键词",
    notes: "记录表",
    notesNote: "以往的每条线索都记在它所指的编号下面。",
    waiting: (seats) => `正在等待${listed(seats)}……`,
    stalled: "电脑玩家暂时没有响应。服务器会继续重试，你的操作都已保存。",
    tasks: {
      encoder: "请给出线索",
      decoder: "解读队友的线索",
      interceptor: "拦截对方的密码",
      keyword_guesser: "加赛：猜对方的关键词",
    },
    hints: {
      encoder: (code) => `你的密码是 ${code}。所有人都会按这个顺序看到线索。`,
      decoder: () => "每条线索指的是哪个关键词？同一个关键词不会出现两次。",
      interceptor: () => "下面是对方各个编号以往的线索。每条新线索属于几号？同一个编号不会出现两次。",
      keyword_guesser: () => "下面是对方各个编号的线索。猜中关键词较多的一队获胜。",
    },
    clueFor: (number) => `第 ${number} 条线索，指向`,
    nothingYet: "还没有线索",
    send: { encoder: "发送线索", decoder: "提交答案", interceptor: "提交答案", keyword_guesser: "提交关键词" },
    sending: "正在发送……",
    movedElsewhere: "这一步已经在另一个标签页或浏览器里完成了，你在这里填的内容没有被采用。",
    faults: {
      empty: () => "请填写线索。",
      too_long: () => "线索最多 64 个字符。",
      keyword: (keyword) => `线索不能包含关键词“${keyword}”。`,
      character: (keyword) => `线索不能含有关键词“${keyword}”里的字。`,
      repeated_clue: () => "本队已经用过这条线索。",
    },
    unanswered: "请为每条线索选一个编号。",
    twice: (slot) => `${slot} 号选了两次，每条线索的编号应各不相同。`,

    lastRound: (round) => `第 ${round} 回合`,
    read: (ours) => (ours ? "本队解密正确。" : "对方解密正确。"),
    misread: (ours) => (ours ? "本队解密错误。" : "对方解密错误。"),
    intercepted: (ours) => (ours ? "密码被对方拦截了！" : "我方拦截成功！"),
    safe: (ours) => (ours ? "密码没有被拦截。" : "我方没能拦截。"),
    forfeited: (ours) => `${ours ? "本队" : "对方"}没有给出合规的线索，本回合弃权。`,
    answer: (right) => (right ? "你答对了。" : "这次没猜中。"),
    result: { won: "你赢了", lost: "你输了", drawn: "平局" },
    teams: { red: "红队", blue: "蓝队" },
    teamLabel: (team, ours) => `${team}${ours ? "（我方）" : ""}：`,
    whyPoints: (early) =>
      `${early ? "两队在同一回合都达到了获胜条件" : "打满所有回合仍未分出胜负"}，因此比较得分，即拦截数减误传数。`,
    reasons: {
      interceptions: ({ winner, rules }) => `${winner}拦截成功 ${rules.tokens} 次，获胜。`,
      miscommunications: ({ winner, loser, rules }) => `${loser}误传 ${rules.tokens} 次，${winner}获胜。`,
      tokens: ({ winner, loser, rules }) =>
        `${winner}的拦截与${loser}的误传合计达到 ${rules.tokens} 次，${winner}获胜。`,
      survival: ({ winner, rules }) => `${winner}撑过了 ${rules.rounds} 回合，获胜。`,
      points: ({ winner }) => `${winner}得分较高，获胜。`,
      keywords: ({ winner }) => `两队得分相同，${winner}在加赛中猜中的关键词较多，获胜。`,
      draw: ({ rules }) => `两队得分相同${rules.keyword_tiebreak ? "，加赛中猜中的关键词也一样多" : ""}。`,
    },
    counts: {
      interceptions: (number) => `拦截 ${number} 次`,
      miscommunications: (number) => `误传 ${number} 次`,
      points: (number) => `得 ${number < 0 ? "−" : ""}${Math.abs(number)} 分`,
      keywords: (number, slots) => `${slots} 个关键词猜中 ${number} 个`,
    },
    comma: "，",
    space: "",
    score: (right, turns) => `${turns} 题中你答对了 ${right} 题`,
    review: "复盘",
    reviewNote: "关键词已经公开。看看每条线索指的是什么，又被猜成了什么。",
    playAgain: "再来一局",

    consent: "开始之前",
    agree: "我同意，愿意参加",
    decline: "我不同意",
    next: "继续",
    endings: { done: "感谢你的参与", declined: "你已选择不参加", full: "本研究名额已满" },
    nothingStored: "没有保存你的任何信息。",
    alreadyAgreed:
      "你此前已在另一个标签页或浏览器里同意参加，因此你的参与者编号和已有的作答都已保存。你可以就此退出；如需删除这些信息，请联系研究人员。",
    studyFull: "目前参与人数已经足够。没有保存你的任何信息。",
    withdraw: "请回到招募你的网站，在那里退出本研究。在 Prolific 上，请退回（return）这项任务。",
    readAgain: "重新阅读知情同意书",
    goOn: "还是继续参加",
    code: "你的完成码是",
    otherCode: "请在招募你的网站上填写这个代码：",
    finish: "完成研究",
    leave: "退出研究",
  },
};
const LANGUAGE_NAMES = { en: "English", zh: "中文" };

// The words of the page's present language.
let say = WORDS.en;

function speak(lang) {
  say = WORDS[lang];
  Object.assign(LABELS, say.sheet);
  document.documentElement.lang = lang;
}
