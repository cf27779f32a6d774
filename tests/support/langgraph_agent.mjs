// An ordinary LangGraph.js agent, which knows nothing of threadview. It takes its base URL from the environment.
import { readFile } from "node:fs/promises";
import { MemorySaver } from "@langchain/langgraph";
import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";

const read = tool(({ path }) => readFile(path, "utf8"), {
  name: "read_file",
  description: "Read a file.",
  schema: { type: "object", properties: { path: { type: "string" } }, required: ["path"] },
});
// Not `streaming: true`, with which LangChain.js downloads a tokenizer.
const agent = createAgent({
  model: new ChatOpenAI({ model: "gpt-4.1-mini" }),
  tools: [read],
  systemPrompt: "You review code.",
  checkpointer: new MemorySaver(),
});
const { messages } = await agent.invoke(
  { messages: [{ role: "user", content: process.argv[2] }] },
  { configurable: { thread_id: "review" }, recursionLimit: 500 },
);
console.log(messages.at(-1).text);
