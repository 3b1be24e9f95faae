// A program for node.cjs: the TypeScript in $RECIPE, with the names in $RECIPE_CONTEXT defined.
const typescript = require("typescript");

const context = { awsattach: require("@awsattach/pulumi"), ...JSON.parse(process.env.RECIPE_CONTEXT) };
const code = typescript.transpile(process.env.RECIPE, { target: typescript.ScriptTarget.ES2022 });
new Function(...Object.keys(context), code)(...Object.values(context));
