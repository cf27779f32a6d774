// The page for many conversations: a row for each, which leads to its own page.
const FOLDER_COLUMNS = [
  ...["Conversation", "Calls", "Recorded bill", "Send everything", "threadview"],
  ...["Saved", "Grounded", "User's words", "Steps that lacked something"],
];

function drawConversations(chosen) {
  const rows = data.runs[chosen]
    .map((row, index) => ({ ...row, ...data.conversations[index] }))
    .sort((a, b) => b.size - a.size)
    .map(({ name, link, calls, cells }) => {
      const anchor = element("a", { href: `${link}#${data.budgets[chosen].budget}` }, phrase({}, name));
      return element("tr", {}, element("th", { scope: "row" }, anchor), cell([figure(calls)]), ...cells.map(cell));
    });
  byId("conversations").replaceChildren(tableHead(FOLDER_COLUMNS), element("tbody", {}, ...rows));
}

const allCalls = data.conversations.reduce((sum, { calls }) => sum + calls, 0);
startOverview([`${counted(allCalls, "call")} replayed`], drawConversations);
